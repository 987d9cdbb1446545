//! A Namespace's `pod-security.kubernetes.io/` labels.

use crate::standard::{Level, Standard, Version};
use usher_sdk::prelude::*;

const NAMES: [&str; 6] = [
    "pod-security.kubernetes.io/enforce",
    "pod-security.kubernetes.io/enforce-version",
    "pod-security.kubernetes.io/audit",
    "pod-security.kubernetes.io/audit-version",
    "pod-security.kubernetes.io/warn",
    "pod-security.kubernetes.io/warn-version",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    #[serde(skip_serializing_if = "asks_nothing")]
    pub enforce: Standard,
    #[serde(skip_serializing_if = "asks_nothing")]
    pub audit: Standard,
    #[serde(skip_serializing_if = "asks_nothing")]
    pub warn: Standard,
}

fn asks_nothing(standard: &Standard) -> bool {
    standard.level == Level::Privileged
}

impl Labels {
    /// With an error for each label that is not valid. A bad `enforce` fails closed, and the other levels fail open.
    pub fn of(namespace: &Object) -> (Self, Vec<Error>) {
        let values = namespace.root().get("metadata").get("labels").pick(NAMES);
        let mut errors = Vec::new();
        let mut standard = |at: usize, bad_level: Level| Standard {
            level: read(NAMES[at], values[at], Level::parse, &mut errors).unwrap_or(bad_level),
            version: read(NAMES[at + 1], values[at + 1], Version::parse, &mut errors).unwrap_or_default(),
        };
        let enforce = standard(0, Level::Restricted);
        let (audit, mut warn) = (standard(2, Level::Privileged), standard(4, Level::Privileged));
        let [enforce_level, .., warn_level, warn_version] = values;
        if !warn_level.exists() && Level::parse(&enforce_level.text()).is_ok() {
            warn = Standard { version: if warn_version.exists() { warn.version } else { enforce.version }, ..enforce };
        }
        (Self { enforce, audit, warn }, errors)
    }
}

/// The default if the label is absent, and `None` if it is not valid.
fn read<T: Default>(
    name: &str,
    value: Json,
    parse: fn(&str) -> Result<T, &'static str>,
    errors: &mut Vec<Error>,
) -> Option<T> {
    if !value.exists() {
        return Some(T::default());
    }
    let text = value.non_blank().unwrap_or_default();
    let invalid = |why| Error::at(Field::new("metadata.labels").key(name), format!("Invalid value: {text:?}: {why}"));
    parse(&text).map_err(|why| errors.push(invalid(why))).ok()
}

/// A Namespace that is stored with bad labels may be edited, as long as they stay as they are.
pub fn judge(review: &Review, verdict: &mut Verdict) {
    let (_, errors) = Labels::of(&review.object);
    if !errors.is_empty() && review.old.is_none_or(|old| Labels::of(&old).1 != errors) {
        errors.iter().for_each(|error| verdict.deny_with(error));
        verdict.code(422);
    }
}
