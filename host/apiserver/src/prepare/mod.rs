//! What the API server does between the mutating and the validating phase. Kubernetes calls this a kind's strategy.

mod kinds;
mod pod;
mod service;

use crate::builtin::BuiltinKind;
use crate::custom::Version;
use crate::decode::{as_written, decode};
use crate::node::Node;
use crate::{Refusal, Schema};
use usher_core::object::Json;

/// The built-in kinds whose `metadata.generation` starts at 1 and counts changes.
const COUNTED: &str = "CronJob CustomResourceDefinition DaemonSet Deployment DeviceClass DeviceTaintRule EndpointSlice \
    FlowSchema Ingress IngressClass Job MutatingAdmissionPolicy MutatingAdmissionPolicyBinding \
    MutatingWebhookConfiguration NetworkPolicy Pod PodDisruptionBudget PodTemplate \
    PriorityLevelConfiguration ReplicaSet ReplicationController ResourceSlice StatefulSet ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration";

/// Takes the new object, and the old one of an update.
type Step = for<'a> fn(&mut Node<'a>, Option<&Node<'a>>);

pub struct Strategy<'s> {
    /// Only a subresource writes the status.
    protects_status: bool,
    empty_status: Option<&'s Schema>,
    first_generation: Option<i64>,
    counts_generations: bool,
    /// A member of `metadata` whose changes count too.
    counted_metadata: Option<&'static str>,
    /// What only this kind does. It needs the whole tree, and so the schema.
    step: Option<(Step, &'s Schema)>,
}

impl<'s> Strategy<'s> {
    pub fn builtin(builtin: &'s BuiltinKind) -> Self {
        let status = builtin.schema().field("status");
        let is_counted = COUNTED.split(' ').any(|kind| kind == builtin.kind);
        Self {
            protects_status: status.is_some(),
            // A kubelet registers its Node with a status.
            empty_status: status.filter(|_| builtin.kind != "Node"),
            first_generation: (is_counted || builtin.kind == "PriorityClass").then_some(1),
            counts_generations: is_counted || builtin.kind == "CSIDriver",
            counted_metadata: match builtin.kind {
                "Deployment" => Some("annotations"),
                "EndpointSlice" => Some("labels"),
                _ => None,
            },
            step: kinds::step(builtin.kind).map(|step| (step, builtin.schema())),
        }
    }

    pub fn custom(version: &Version) -> Self {
        let protects_status = version.has_status_subresource;
        Self {
            protects_status,
            empty_status: None,
            first_generation: Some(1),
            counts_generations: true,
            counted_metadata: None,
            step: None,
        }
    }

    pub fn prepare(&self, json: &str, old: Option<&str>) -> Result<Json, Refusal> {
        let (mut object, old) = (self.read(json)?, old.map(|old| self.read(old)).transpose()?);
        match (&old, self.empty_status) {
            _ if !self.protects_status => {}
            (Some(old), _) => object.assign("status", old.get("status").cloned()),
            (None, Some(status)) => object.set("status", decode("{}", status)?.0),
            (None, None) if self.counts_generations => _ = object.remove("status"),
            (None, None) => {}
        }
        if let Some((step, _)) = self.step {
            step(&mut object, old.as_ref());
        }
        let generation = old.as_ref().map_or(self.first_generation, |old| {
            let earlier = old["metadata"]["generation"].integer().or(self.first_generation);
            let is_new = self.counts_generations && self.has_changed(&object, old);
            if is_new { Some(earlier.unwrap_or(0).saturating_add(1)) } else { earlier }
        });
        let metadata = object.entry("metadata");
        if generation.is_some() || old.is_some() {
            metadata.assign("generation", generation.map(|it| Node::Raw(it.to_string().into())));
        }
        keep_system_fields(metadata, old.as_ref().map(|old| &old["metadata"]));
        Ok(object.to_json(json.len() + 64))
    }

    fn read<'a>(&self, json: &'a str) -> Result<Node<'a>, Refusal>
    where
        's: 'a,
    {
        if let Some((_, schema)) = self.step {
            return as_written(json, schema);
        }
        let mut object = Node::shallow(json).map_err(|_| Refusal::not_an_object())?;
        if let Some(metadata) = object.get_mut("metadata")
            && let Node::Raw(std::borrow::Cow::Borrowed(json)) = *metadata
        {
            *metadata = Node::shallow(json).map_err(|_| Refusal::not_an_object())?;
        }
        Ok(object)
    }

    fn has_changed(&self, new: &Node, old: &Node) -> bool {
        let content = |object: &Node| {
            let members = object.members().iter().filter(|(key, _)| key != "metadata");
            Node::Object(members.cloned().collect()).to_json(0)
        };
        !Node::raw(&content(new)).equals(&Node::raw(&content(old)))
            || self.counted_metadata.is_some_and(|key| !new["metadata"][key].equals(&old["metadata"][key]))
    }
}

/// A client cannot start or undo a deletion by a write, nor change an object's identity.
fn keep_system_fields<'a>(metadata: &mut Node<'a>, old: Option<&Node<'a>>) {
    metadata.remove("selfLink");
    for key in ["deletionTimestamp", "deletionGracePeriodSeconds"] {
        metadata.assign(key, old.and_then(|old| old.get(key)).cloned());
    }
    for key in ["uid", "creationTimestamp", "resourceVersion"] {
        if let Some(value) = old.and_then(|old| old.get(key)) {
            metadata.set(key, value.clone());
        }
    }
}
