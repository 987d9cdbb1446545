//! The objects that well-known controllers make from others.

use crate::target::{ANY_ORDINAL, Target};
use std::borrow::Cow;
use usher_sdk::prelude::*;

/// Adds the objects that one of its kind causes to exist.
type Provide = for<'a> fn(&mut Provided<'a>);

const NAMESPACED: [(&str, &str, Provide); 15] = [
    ("v1", "Service", |it| it.add("Secret", it.annotation("service.beta.openshift.io/serving-cert-secret-name"))),
    ("apps/v1", "StatefulSet", claims),
    ("networking.k8s.io/v1", "Ingress", issued_for_ingress),
    ("cert-manager.io/v1", "Certificate", |it| it.add("Secret", it.spec("secretName"))),
    ("bitnami.com/v1alpha1", "SealedSecret", |it| it.add("Secret", it.own_name())),
    ("external-secrets.io/v1", "ExternalSecret", |it| it.add("Secret", it.spec("target.name").or(it.own_name()))),
    ("onepassword.com/v1", "OnePasswordItem", |it| it.add("Secret", it.own_name())),
    ("secrets.hashicorp.com/v1beta1", "VaultStaticSecret", |it| it.add("Secret", it.spec("destination.name"))),
    ("secrets.hashicorp.com/v1beta1", "VaultDynamicSecret", |it| it.add("Secret", it.spec("destination.name"))),
    ("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", |it| it.add_each("Secret", "secretObjects", "secretName")),
    ("isindir.github.com/v1alpha3", "SopsSecret", |it| it.add_each("Secret", "secretTemplates", "name")),
    ("monitoring.coreos.com/v1", "Prometheus", |it| it.add("Service", Some("prometheus-operated".into()))),
    ("monitoring.coreos.com/v1", "Alertmanager", |it| it.add("Service", Some("alertmanager-operated".into()))),
    ("objectbucket.io/v1alpha1", "ObjectBucketClaim", |it| {
        it.add("Secret", it.own_name());
        it.add("ConfigMap", it.own_name());
    }),
    ("postgresql.cnpg.io/v1", "Cluster", |it| {
        it.add_suffixed("Secret", &["app", "superuser", "ca", "server", "replication"]);
        it.add_suffixed("Service", &["rw", "ro", "r"]);
    }),
];

/// These provide their objects in every namespace, as far as the rule can tell.
const CLUSTER_SCOPED: [(&str, &str, Provide); 2] = [
    ("external-secrets.io/v1", "ClusterExternalSecret", |it| {
        it.add("Secret", it.spec("externalSecretSpec.target.name").or(it.spec("externalSecretName")).or(it.own_name()));
    }),
    ("trust.cert-manager.io/v1alpha1", "Bundle", |it| {
        it.add("ConfigMap", it.spec("target.configMap.key").and(it.own_name()));
        it.add("Secret", it.spec("target.secret.key").and(it.own_name()));
    }),
];

pub fn kinds() -> impl Iterator<Item = Kind> {
    let namespaced = NAMESPACED.into_iter().map(|(api_version, kind, _)| Kind::namespaced(api_version, kind));
    namespaced.chain(CLUSTER_SCOPED.map(|(api_version, kind, _)| Kind::cluster_scoped(api_version, kind)))
}

pub fn provided_by<'a>(object: &Object<'a>) -> Vec<Target<'a>> {
    let mut provided = Provided { object: *object, targets: Vec::new() };
    for (api_version, kind, provide) in NAMESPACED.iter().chain(&CLUSTER_SCOPED) {
        if *kind == object.kind && api_version.split_once('/').map_or("", |(group, _)| group) == object.group() {
            provide(&mut provided);
        }
    }
    provided.targets
}

/// The names of a StatefulSet's `volumeClaimTemplates`.
pub fn claim_templates<'a>(object: &Object<'a>) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
    let spec = if object.kind == "StatefulSet" { object.root().get("spec") } else { Json::default() };
    spec.get("volumeClaimTemplates").items().filter_map(|template| template.get("metadata").get("name").non_blank())
}

fn claims(it: &mut Provided) {
    for template in claim_templates(&it.object) {
        it.add("PersistentVolumeClaim", Some(format!("{template}-{}-{ANY_ORDINAL}", it.object.name).into()));
    }
}

fn issued_for_ingress(it: &mut Provided) {
    let has_issuer =
        ["cert-manager.io/issuer", "cert-manager.io/cluster-issuer"].iter().any(|key| it.annotation(key).is_some());
    if has_issuer || it.annotation("kubernetes.io/tls-acme").is_some_and(|value| value == "true") {
        it.add_each("Secret", "tls", "secretName");
    }
}

struct Provided<'a> {
    object: Object<'a>,
    targets: Vec<Target<'a>>,
}

impl<'a> Provided<'a> {
    fn own_name(&self) -> Option<Cow<'a, str>> {
        Some(self.object.name.into())
    }

    fn annotation(&self, name: &str) -> Option<Cow<'a, str>> {
        self.object.root().get("metadata").get("annotations").get(name).non_blank()
    }

    /// The text at a path in the spec, given as names joined by dots.
    fn spec(&self, path: &str) -> Option<Cow<'a, str>> {
        path.split('.').fold(self.object.root().get("spec"), Json::get).non_blank()
    }

    fn add(&mut self, kind: &'static str, name: Option<Cow<'a, str>>) {
        self.targets.extend(name.map(|name| Target::core(kind, self.object.namespace, name)));
    }

    /// One for each item of a list in the spec.
    fn add_each(&mut self, kind: &'static str, list: &str, name: &str) {
        for item in self.object.root().get("spec").get(list).items() {
            self.add(kind, item.get(name).non_blank());
        }
    }

    fn add_suffixed(&mut self, kind: &'static str, suffixes: &[&str]) {
        for suffix in suffixes {
            self.add(kind, Some(format!("{}-{suffix}", self.object.name).into()));
        }
    }
}
