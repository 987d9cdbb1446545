//! Names that are not judged, or only in part.

use crate::subject::Subject;
use usher_sdk::prelude::*;

/// Kinds whose names the author does not choose.
pub fn is_exempt_kind(kind: &str) -> bool {
    matches!(
        kind,
        "CustomResourceDefinition" | "APIService" | "Namespace" | "Node" | "CSINode" | "Event" | "Lease" | "Endpoints"
    )
}

/// Objects that Kubernetes puts into every namespace.
pub fn is_made_by_kubernetes(kind: &str, subject: Subject) -> bool {
    !subject.generated
        && matches!((kind, subject.text), ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt"))
}

pub fn has_controller(owner_references: Json) -> bool {
    owner_references.items().any(|owner| owner.get("controller").as_bool() == Some(true))
}

/// Names whose endings controller-gen fixed before v0.17.2.
pub fn is_fixed_by_kubebuilder(kind: &str, words: &[&str]) -> bool {
    matches!(
        (kind, words),
        ("Service", [.., "webhook", "service"])
            | ("ValidatingWebhookConfiguration", [.., "validating", "webhook", "configuration"])
            | ("MutatingWebhookConfiguration", [.., "mutating", "webhook", "configuration"])
    )
}

/// `Kind/name`, in which `*` matches any characters.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Exemption(String);

impl TryFrom<String> for Exemption {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['/', '*']) { Ok(Self(text)) } else { Err("must be Kind/name, such as Secret/tls-*") }
    }
}

impl Exemption {
    pub fn covers(&self, kind_and_name: &str) -> bool {
        let mut pieces = self.0.split('*');
        let Some(rest) = kind_and_name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)).is_some_and(|rest| rest.ends_with(last))
    }
}
