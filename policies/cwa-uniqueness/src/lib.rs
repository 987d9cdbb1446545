//! Refuses a second cluster-wide Kiali with an instance name that is taken.

mod instance;

use instance::{Access, Instance};
use usher_sdk::prelude::*;

const NAME_FIELD: &str = "spec.deployment.instance_name";

/// This rule has no settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CwaUniqueness {}

usher_sdk::export!(CwaUniqueness);

/// The name and namespace of a binding's first subject.
type Subject = (String, String);

impl Rule for CwaUniqueness {
    fn register(&self) -> Result<Registration> {
        let kiali = Kind::namespaced("kiali.io/v1alpha1", "Kiali");
        let binding = Kind::cluster_scoped("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");
        Ok(Registration::new().on_write(kiali.clone()).reads(kiali).reads(binding).claims())
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        if object.kind == "ClusterRoleBinding" {
            return entries.add_with(binding_key(object.name), &first_subject(object));
        }
        let instance = Instance::read(object);
        if instance.access == Access::ClusterWide {
            entries.add(instance_key(&instance.name));
        }
        Ok(())
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let Instance { name, target, access } = Instance::read(&review.object);
        if let Access::NotBoolean { key } = access {
            verdict.warn(Field::new("spec.deployment").key(key), "cluster_wide_access is not a boolean");
        }
        if access != Access::ClusterWide {
            return Ok(());
        }
        verdict.claim(instance_key(&name));

        let keys = [instance_key(&name), binding_key(&name), binding_key(&format!("{name}-viewer"))];
        let mut holders = review.lookup(keys.map(Query::first)).into_iter().map(|mut found| found.holders.pop());
        let [other_kiali, binding, viewer] = std::array::from_fn(|_| holders.next().flatten());
        let subject: Option<Subject> = binding.map_or(Ok(None), |binding| binding.value())?;
        let is_foreign = subject.is_some_and(|subject| subject != (format!("{name}-service-account"), target.into()));

        let holder = match other_kiali {
            Some(kiali) => Some(kiali.to_string()),
            None => is_foreign.then(|| format!("ClusterRoleBinding {name}")),
        };
        if let Some(holder) = holder {
            let old = review.old.as_ref().map(Instance::read);
            let already = old.is_some_and(|old| old.access == Access::ClusterWide && old.name == name);
            verdict.conflict(already, NAME_FIELD, taken(&name, &holder));
        } else if viewer.is_some() {
            let message = format!(
                "ClusterRoleBinding {name}-viewer suggests a Helm install that shares this instance's ClusterRole"
            );
            verdict.warn(NAME_FIELD, message);
        }
        Ok(())
    }
}

fn instance_key(name: &str) -> String {
    format!("instance {name}")
}

fn binding_key(name: &str) -> String {
    format!("binding {name}")
}

fn first_subject(binding: &Object) -> Option<Subject> {
    let subject = binding.root().get("subjects").items().next()?;
    Some(subject.pick(["name", "namespace"]).map(|part| part.non_blank().unwrap_or_default().into_owned()).into())
}

/// All but the last sentence is what the Kiali operator says, so that a search finds its advice.
fn taken(name: &str, holder: &str) -> String {
    format!(
        "There is already a Kiali Server installed with `deployment.instance_name` of [{name}] that has \
         'deployment.cluster_wide_access' set to true. You must use a different instance name. Held by {holder}."
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use usher_sdk::testing::Harness;

    fn kiali(namespace: &str, deployment: Value) -> Value {
        json!({"apiVersion": "kiali.io/v1alpha1", "kind": "Kiali",
            "metadata": {"name": "kiali", "namespace": namespace}, "spec": {"deployment": deployment}})
    }

    #[test]
    fn a_name_is_claimed_when_it_becomes_cluster_wide() {
        let rule = Harness::<CwaUniqueness>::new(json!({})).unwrap();
        let (wide, limited) = (kiali("a", json!({})), kiali("a", json!({"cluster_wide_access": false})));
        assert_eq!(rule.create(&wide).claimed(), ["instance kiali"]);
        assert_eq!(rule.update(&limited, &wide).claimed(), ["instance kiali"]);
        assert_eq!(rule.update(&wide, &kiali("a", json!({"instance_name": "b"}))).claimed(), ["instance b"]);
        assert!(rule.update(&wide, &wide).claimed().is_empty());
        assert!(rule.create(&limited).claimed().is_empty());
    }

    #[test]
    fn findings_point_at_their_field() {
        let rule = Harness::<CwaUniqueness>::new(json!({})).unwrap().store(&kiali("a", json!({}))).unwrap();
        assert_eq!(rule.create(&kiali("b", json!({}))).fields(), [NAME_FIELD]);
        let odd = kiali("b", json!({"clusterWideAccess": 1}));
        assert_eq!(rule.create(&odd).fields(), ["spec.deployment.clusterWideAccess"]);
    }
}
