//! A level in a version, and the checks that it is made of.

use crate::pod::Pod;
use crate::violation::Violation;
use crate::{baseline, profiles, restricted};
use std::fmt;
use usher_sdk::prelude::*;

/// The minor version that `latest` stands for. Later ones have so far only allowed more.
const LATEST: u64 = 34;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let mut levels = [Self::Privileged, Self::Baseline, Self::Restricted].into_iter();
        levels.find(|level| level.name() == text).ok_or("must be one of privileged, baseline, restricted")
    }

    fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// `latest`, or a version of Kubernetes such as `v1.30`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String")]
pub struct Version(Option<u64>);

impl Version {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text == "latest" {
            return Ok(Self(None));
        }
        let is_plain = |digits: &&str| *digits == "0" || !digits.starts_with(['0', '+']);
        let minor = text.strip_prefix("v1.").filter(is_plain).and_then(|digits| digits.parse().ok());
        minor.map(|minor| Self(Some(minor))).ok_or(r#"must be "latest" or "v1.x""#)
    }

    pub fn at_most(self, limit: Self) -> Self {
        Self(self.0.into_iter().chain(limit.0).min())
    }
}

impl TryFrom<String> for Version {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.0.map_or_else(|| "latest".to_owned(), |minor| format!("v1.{minor}"))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

impl Standard {
    /// In Kubernetes' order. Where `restricted` has a stricter form of a check, that takes its place.
    pub fn violations(self, pod: &Pod) -> Vec<Violation> {
        let minor = self.version.0.unwrap_or(LATEST);
        let restricted_since = |first| self.level == Level::Restricted && minor >= first;
        let is_for_linux = minor < 25 || !pod.is_for_windows();
        let has_own_users = minor >= 35 && pod.spec.host_users.as_bool() == Some(false);

        let mut found = Vec::new();
        let mut check = |applies: bool, check: &dyn Fn(&Pod) -> Option<Violation>| {
            found.extend(applies.then(|| check(pod)).flatten());
        };
        check(true, &profiles::app_armor);
        check(!restricted_since(22), &baseline::capabilities);
        check(true, &baseline::host_namespaces);
        check(!restricted_since(0), &baseline::host_paths);
        check(true, &baseline::host_ports);
        check(minor >= 34, &baseline::probe_hosts);
        check(true, &baseline::privileged);
        check(!restricted_since(35) && !has_own_users, &baseline::proc_mount);
        check(true, &|pod| profiles::se_linux(pod, minor));
        check(minor < 19, &profiles::seccomp_annotations);
        check(minor >= 19 && !restricted_since(19), &profiles::seccomp);
        check(true, &|pod| baseline::sysctls(pod, minor));
        check(true, &baseline::host_process);

        check(restricted_since(8) && is_for_linux, &restricted::privilege_escalation);
        check(restricted_since(22) && is_for_linux, &restricted::capabilities);
        check(restricted_since(35), &baseline::proc_mount);
        check(restricted_since(0), &restricted::volumes);
        check(restricted_since(0) && !has_own_users, &restricted::run_as_non_root);
        check(restricted_since(23) && !has_own_users, &restricted::run_as_user);
        check(restricted_since(19) && is_for_linux, &restricted::seccomp);
        found
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level.name(), String::from(self.version))
    }
}
