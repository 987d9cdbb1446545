//! The Pod spec and the containers of any of Kubernetes' workloads.

use crate::object::group_of;
use crate::{Field, Json, Kind, Object, Operation, Registration};

/// Each workload's API version and kind, and the path to the map that has its Pods' `metadata` and `spec`.
const WORKLOADS: [(&str, &str, &[&str]); 9] = [
    ("v1", "Pod", &[]),
    ("v1", "PodTemplate", &["template"]),
    ("v1", "ReplicationController", &["spec", "template"]),
    ("apps/v1", "ReplicaSet", &["spec", "template"]),
    ("apps/v1", "Deployment", &["spec", "template"]),
    ("apps/v1", "StatefulSet", &["spec", "template"]),
    ("apps/v1", "DaemonSet", &["spec", "template"]),
    ("batch/v1", "Job", &["spec", "template"]),
    ("batch/v1", "CronJob", &["spec", "jobTemplate", "spec", "template"]),
];

/// The Pod spec of a workload, and where it is.
///
/// ```
/// # use usher_sdk::prelude::*;
/// # #[derive(Deserialize, JsonSchema)]
/// # struct Unprivileged {}
/// impl Rule for Unprivileged {
///     fn register(&self) -> Result<Registration> {
///         Ok(Registration::new().on_workloads())
///     }
///
///     fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
///         let Some(pod) = review.object.pod_spec() else { return Ok(()) };
///         for container in pod.containers() {
///             if container.json.get("securityContext").get("privileged").as_bool() == Some(true) {
///                 verdict.deny(container.field(), format!("container {} is privileged", container.name()));
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let spec = json!({"initContainers": [{"name": "setup", "securityContext": {"privileged": true}}]});
/// let job = json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": spec}}});
/// let verdict = usher_sdk::testing::Harness::<Unprivileged>::new(json!({}))?.create(&job);
/// assert_eq!(verdict.fields(), ["spec.template.spec.initContainers[0]"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct PodSpec<'a> {
    /// The spec itself, which is unset if the object has none.
    pub json: Json<'a>,
    /// The `metadata` that the Pods get.
    pub metadata: Json<'a>,
    template: &'static [&'static str],
}

/// Which of a Pod spec's lists a container is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContainerType {
    /// In `initContainers`, where sidecars are too.
    Init,
    /// In `containers`.
    Regular,
    /// In `ephemeralContainers`.
    Ephemeral,
}

/// One container of a [`PodSpec`], and where it is.
#[derive(Clone)]
pub struct Container<'a> {
    /// The container itself.
    pub json: Json<'a>,
    /// The list that it is in.
    pub container_type: ContainerType,
    template: &'static [&'static str],
    position: usize,
    /// `position` in digits, for [`Container::path`] to lend.
    position_text: String,
}

impl<'a> Object<'a> {
    /// The Pod spec, if this is one of the kinds that [`Registration::on_workloads`] matches.
    pub fn pod_spec(&self) -> Option<PodSpec<'a>> {
        let mut workloads = WORKLOADS.into_iter();
        let (.., template) =
            workloads.find(|(version, kind, _)| *kind == self.kind && group_of(version) == self.group())?;
        let [metadata, json] = template.iter().fold(self.root(), |map, name| map.get(name)).pick(["metadata", "spec"]);
        Some(PodSpec { json, metadata, template })
    }
}

impl Kind {
    /// The kinds that [`Registration::on_workloads`] matches.
    pub fn workloads() -> impl Iterator<Item = Self> {
        WORKLOADS.into_iter().map(|(api_version, kind, _)| Self::namespaced(api_version, kind))
    }
}

impl Registration {
    /// Matches CREATE and UPDATE of Pod, PodTemplate, ReplicationController, ReplicaSet, Deployment,
    /// StatefulSet, DaemonSet, Job and CronJob. It also matches a Pod's `ephemeralcontainers` and
    /// `resize` subresources, which change containers without an UPDATE of the Pod itself.
    pub fn on_workloads(self) -> Self {
        let kinds = Kind::workloads();
        ["ephemeralcontainers", "resize"].into_iter().fold(kinds.fold(self, Self::on_write), |all, subresource| {
            all.on_subresource(Kind::namespaced("v1", "Pod"), subresource, &[Operation::Update])
        })
    }
}

impl<'a> PodSpec<'a> {
    /// Where the spec is, such as `spec.template.spec`.
    pub fn field(&self) -> Field {
        field_of(self.template).key("spec")
    }

    /// Where the Pods' `metadata` is.
    pub fn metadata_field(&self) -> Field {
        field_of(self.template).key("metadata")
    }

    /// The path to something in the spec, for [`Verdict::set`](crate::Verdict::set).
    pub fn path<'p>(&self, below: &[&'p str]) -> Vec<&'p str> {
        [self.template, &["spec"], below].concat()
    }

    /// The path to something in the Pods' `metadata`, for [`Verdict::set`](crate::Verdict::set).
    pub fn metadata_path<'p>(&self, below: &[&'p str]) -> Vec<&'p str> {
        [self.template, &["metadata"], below].concat()
    }

    /// The init, the regular and then the ephemeral containers.
    pub fn containers(&self) -> impl Iterator<Item = Container<'a>> + use<'a> {
        let (types, template) =
            ([ContainerType::Init, ContainerType::Regular, ContainerType::Ephemeral], self.template);
        types.into_iter().zip(self.json.pick(types.map(ContainerType::list))).flat_map(move |(container_type, list)| {
            list.items().enumerate().map(move |(position, json)| Container {
                json,
                container_type,
                template,
                position,
                position_text: position.to_string(),
            })
        })
    }
}

impl ContainerType {
    fn list(self) -> &'static str {
        match self {
            Self::Init => "initContainers",
            Self::Regular => "containers",
            Self::Ephemeral => "ephemeralContainers",
        }
    }
}

impl<'a> Container<'a> {
    /// Its name, or `""` if it has none.
    pub fn name(&self) -> std::borrow::Cow<'a, str> {
        self.json.get("name").non_blank().unwrap_or_default()
    }

    /// Where the container is, such as `spec.containers[0]`.
    pub fn field(&self) -> Field {
        field_of(self.template).key("spec").key(self.container_type.list()).index(self.position)
    }

    /// The path to something in the container, for [`Verdict::set`](crate::Verdict::set).
    pub fn path<'p>(&'p self, below: &[&'p str]) -> Vec<&'p str> {
        [self.template, &["spec", self.container_type.list(), &self.position_text], below].concat()
    }
}

fn field_of(path: &[&str]) -> Field {
    path.iter().fold(Field::root(), |field, name| field.key(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn object<'a>(api_version: &'a str, kind: &'a str, json: &'a str) -> Object<'a> {
        Object { api_version, kind, namespace: "", name: "", json }
    }

    #[test]
    fn every_workload_gives_its_spec_and_metadata_with_their_fields() {
        for (api_version, kinds, prefix) in [
            ("v1", "Pod", ""),
            ("v1", "PodTemplate", "template."),
            ("v1", "ReplicationController", "spec.template."),
            ("apps/v1", "ReplicaSet Deployment StatefulSet DaemonSet", "spec.template."),
            ("batch/v1", "Job", "spec.template."),
            ("batch/v1beta1", "CronJob", "spec.jobTemplate.spec.template."),
        ] {
            let template = json!({"metadata": {"name": "m"}, "spec": {"nodeName": "s"}});
            let json =
                prefix.split_terminator('.').rev().fold(template, |inner, name| json!({name: inner})).to_string();
            for kind in kinds.split(' ') {
                let pod = object(api_version, kind, &json).pod_spec().unwrap();
                assert_eq!([pod.metadata.get("name").text(), pod.json.get("nodeName").text()], ["m", "s"], "{kind}");
                assert_eq!(pod.field().to_string(), format!("{prefix}spec"));
                assert_eq!(pod.metadata_field().to_string(), format!("{prefix}metadata"));
                assert_eq!(pod.path(&["x"]).join("."), format!("{prefix}spec.x"));
                assert_eq!(pod.metadata_path(&["x"]).join("."), format!("{prefix}metadata.x"));
            }
        }
    }

    #[test]
    fn a_kind_of_another_group_is_no_workload_and_an_empty_workload_has_no_containers() {
        assert!(object("batch.volcano.sh/v1alpha1", "Job", "{}").pod_spec().is_none());
        assert_eq!(object("batch/v1", "Job", r#"{"spec": 1}"#).pod_spec().unwrap().containers().count(), 0);
    }

    #[test]
    fn containers_of_all_types_come_with_their_places() {
        let json = r#"{"spec": {"ephemeralContainers": [{"name": "d"}], "containers": [{"name": "b"}, {"name": "c"}],
            "initContainers": [{"name": "a"}]}}"#;
        let containers: Vec<_> = object("v1", "Pod", json).pod_spec().unwrap().containers().collect();
        let found: Vec<_> =
            containers.iter().map(|it| format!("{} {:?} {}", it.name(), it.container_type, it.field())).collect();
        let expected = [
            "a Init spec.initContainers[0]",
            "b Regular spec.containers[0]",
            "c Regular spec.containers[1]",
            "d Ephemeral spec.ephemeralContainers[0]",
        ];
        assert_eq!(found, expected);
        assert_eq!(containers[2].path(&["image"]), ["spec", "containers", "1", "image"]);
    }

    #[test]
    fn the_registration_covers_the_subresources_that_change_containers() {
        let matches = Registration::new().on_workloads().0.matches;
        let subresources: Vec<_> =
            matches.iter().map(|it| it.subresource.as_str()).filter(|it| !it.is_empty()).collect();
        assert_eq!((matches.len(), subresources), (11, vec!["ephemeralcontainers", "resize"]));
    }
}
