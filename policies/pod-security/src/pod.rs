//! The parts of a Pod that the checks read, found in one pass over its text.

use std::borrow::Cow;
use usher_sdk::PodSpec;
use usher_sdk::prelude::*;

pub struct Pod<'a> {
    pub spec: Spec<'a>,
    template: PodSpec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Spec<'a> {
    pub host_network: Json<'a>,
    #[serde(rename = "hostPID")]
    pub host_pid: Json<'a>,
    #[serde(rename = "hostIPC")]
    pub host_ipc: Json<'a>,
    pub host_users: Json<'a>,
    pub volumes: Json<'a>,
    os: Json<'a>,
    security_context: Option<SecurityContext<'a>>,
    init_containers: Option<Vec<Container<'a>>>,
    containers: Option<Vec<Container<'a>>>,
    ephemeral_containers: Option<Vec<Container<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Container<'a> {
    name: Json<'a>,
    image: Json<'a>,
    security_context: Option<SecurityContext<'a>>,
    pub ports: Json<'a>,
    pub liveness_probe: Json<'a>,
    pub readiness_probe: Json<'a>,
    pub startup_probe: Json<'a>,
    pub lifecycle: Json<'a>,
}

/// A Pod's or a container's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct SecurityContext<'a> {
    pub allow_privilege_escalation: Option<bool>,
    pub privileged: Option<bool>,
    pub run_as_non_root: Option<bool>,
    pub run_as_user: Option<f64>,
    pub app_armor_profile: Json<'a>,
    pub capabilities: Json<'a>,
    pub proc_mount: Json<'a>,
    pub se_linux_options: Json<'a>,
    pub seccomp_profile: Json<'a>,
    pub sysctls: Json<'a>,
    pub windows_options: Json<'a>,
}

/// The Pod itself or one of its containers, either of which can have a security context.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub context: Option<&'a SecurityContext<'a>>,
    /// With the name of its list and its position there.
    container: Option<(&'a Container<'a>, &'static str, usize)>,
    pod: &'a Pod<'a>,
}

impl<'a> Pod<'a> {
    pub fn of(object: &Object<'a>) -> Result<Self> {
        let template = object.pod_spec().ok_or_else(|| Error::new(format!("a {} has no Pod spec", object.kind)))?;
        let unreadable = |error: Error| Error::at(template.field(), format!("cannot be read: {error}"));
        Ok(Self { spec: template.json.parse::<Option<Spec>>().map_err(unreadable)?.unwrap_or_default(), template })
    }

    pub fn itself(&self) -> Part<'_> {
        Part { context: self.spec.security_context.as_ref(), container: None, pod: self }
    }

    pub fn containers(&self) -> impl Iterator<Item = (Part<'_>, &Container<'_>)> {
        let Spec { init_containers, containers, ephemeral_containers, .. } = &self.spec;
        [("initContainers", init_containers), ("containers", containers), ("ephemeralContainers", ephemeral_containers)]
            .into_iter()
            .flat_map(|(name, list)| list.iter().flatten().enumerate().map(move |(position, it)| (it, name, position)))
            .map(|place @ (it, ..)| {
                (Part { context: it.security_context.as_ref(), container: Some(place), pod: self }, it)
            })
    }

    /// The containers that have a security context, with it.
    pub fn container_contexts(&self) -> impl Iterator<Item = (Part<'_>, &SecurityContext<'_>)> {
        self.containers().filter_map(|(part, _)| Some((part, part.context?)))
    }

    /// The same, after the Pod's own.
    pub fn contexts(&self) -> impl Iterator<Item = (Part<'_>, &SecurityContext<'_>)> {
        let pod = self.itself();
        pod.context.map(|context| (pod, context)).into_iter().chain(self.container_contexts())
    }

    pub fn images(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.containers().map(|(_, container)| container.image.text())
    }

    pub fn annotations(&self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> + use<'a> {
        self.template.metadata.get("annotations").members()
    }

    pub fn annotation_field(&self, name: &str) -> Field {
        self.template.metadata_field().key("annotations").key(name)
    }

    pub fn is_for_windows(&self) -> bool {
        self.spec.os.get("name").text() == "windows"
    }
}

impl<'a> Part<'a> {
    /// `None` for the Pod itself.
    pub fn container_name(self) -> Option<Cow<'a, str>> {
        self.container.map(|(container, ..)| container.name.non_blank().unwrap_or_default())
    }

    /// Where something in it is, given as names joined by dots.
    pub fn field(self, path: &str) -> Field {
        let spec = self.pod.template.field();
        let own = match self.container {
            Some((_, list, position)) => spec.key(list).index(position),
            None => spec,
        };
        path.split('.').fold(own, Field::key)
    }
}
