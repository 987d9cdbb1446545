//! The policies with which `serve` starts, and the sources that it follows from then on.

use super::context::ContextArgs;
use super::policies::PolicyArgs;
use crate::cluster::Cluster;
use crate::config::{self, Definition, Loader};
use crate::serve::Webhook;
use crate::serve::reload::{Objects, PolicyManager, file};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use usher_core::engine::{Engine, Policy};

/// Loaded before anything listens, so that a bad file stops the start.
pub struct Initial {
    loader: Loader,
    /// Without it the policies are the default set.
    file: Option<(PathBuf, Vec<Definition>)>,
    policies: Vec<Arc<Policy>>,
}

impl Initial {
    pub fn load(args: &PolicyArgs, loader: Loader, registers: bool, has_context: bool) -> Result<Self> {
        let (file, policies) = match &args.policies {
            Some(path) => {
                let definitions = config::read(path)?;
                let policies = loader.policies(&definitions)?;
                (Some((path.clone(), definitions)), policies)
            }
            // The default set is never registered, so nothing would call it.
            None if registers => (None, Vec::new()),
            None if has_context => (None, loader.default_policies()?),
            None => (None, loader.default_policies()?.into_iter().filter(|it| !reads_core_kinds(it)).collect()),
        };
        Ok(Self { loader, file, policies })
    }

    /// Fills the indexes from `--context`, and says how to do so for policies that come later.
    pub fn fix_objects(&self, stored: &ContextArgs, may_lack_cluster: bool) -> Result<Objects> {
        let engine = Engine::new(self.policies.clone(), Arc::default());
        fill_indexes(&engine, stored, may_lack_cluster)?;
        let stored = stored.clone();
        let fill = move |engine: &Engine| {
            let asker = || engine.policies().iter().find(|it| it.wants_namespaces());
            let Some(policy) = reader(engine).or_else(asker) else { return Ok(()) };
            ensure!(
                stored.context.iter().all(|path| file::can_be_read_again(path)),
                "policy {} looks at stored objects, and --context cannot be read a second time",
                policy.id
            );
            fill_indexes(engine, &stored, may_lack_cluster)
        };
        let mut shared = Engine::new(Vec::new(), engine.namespaces);
        shared.schemas = engine.schemas;
        Ok(Objects::Fixed { fill: Mutex::new(Box::new(fill)), shared })
    }

    /// The future resolves once the manager has been given the file, and may be told of ClusterPolicies.
    pub fn start(self, objects: Objects, webhook: Arc<Webhook>) -> (Arc<PolicyManager>, impl Future<Output = ()>) {
        let Self { loader, file, policies } = self;
        let cluster: Option<Arc<Cluster>> = webhook.cluster.get().cloned();
        let defaults = if file.is_none() { policies.clone() } else { Vec::new() };
        let manager = PolicyManager::new(loader, objects, webhook, defaults);
        tokio::spawn(manager.clone().run());
        let own = manager.clone();
        let handover = async move {
            let Some((path, definitions)) = file else { return };
            if let Some(cluster) = cluster {
                // All at once, so that one list of a kind serves every policy that reads it.
                cluster.attach(&policies).await;
            }
            let following = file::follow(own.clone(), path, &definitions);
            own.start_with(definitions, policies);
            tokio::spawn(following);
        };
        (manager, handover)
    }
}

/// The right to read every namespace's ConfigMaps and the like is needed only by one who has asked for such a policy.
fn reads_core_kinds(policy: &Policy) -> bool {
    policy.registration().kinds_read().any(|kind| kind.group().is_empty())
}

fn reader(engine: &Engine) -> Option<&Arc<Policy>> {
    engine.policies().iter().find(|it| it.registration().kinds_read().next().is_some() || it.matcher.needs_namespaces())
}

/// Against an empty index a policy that reads would allow everything, so it is refused or denies.
fn fill_indexes(engine: &Engine, stored: &ContextArgs, may_lack_cluster: bool) -> Result<()> {
    let Some(policy) = reader(engine).filter(|_| stored.context.is_empty()) else { return stored.load_into(engine) };
    let id = &policy.id;
    ensure!(may_lack_cluster, "policy {id} looks at stored objects; give --cluster, or --context PATH for a fixed set");
    let fault = "it looks at stored objects, and usher has no cluster";
    engine.stores().iter().for_each(|store| store.objects.write().fault = Some(fault.to_owned()));
    for index in engine.policies().iter().map(|policy| &policy.index) {
        for kind_index in index.kinds().filter_map(|kind| index.kind_index(kind)) {
            kind_index.write().fault = Some(fault.to_owned());
        }
    }
    Ok(())
}
