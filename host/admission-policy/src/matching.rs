//! Whether a policy's `matchConstraints` or a binding's `matchResources` take a request, and in which version.

use crate::manifest::{MatchPolicy, MatchResources, NamedRule};
use usher_core::engine::{Failure, Matcher, Namespaces, Registration, Request, fits};

/// What matching needs beside the request.
pub(crate) trait Surroundings {
    fn selects(&self, selectors: &Matcher, request: &Request) -> Result<bool, Failure>;

    /// The versions in which the request's resource is served.
    fn versions(&self) -> Result<Vec<String>, Failure>;
}

/// As much as is known before a policy is asked.
impl Surroundings for Namespaces {
    fn selects(&self, selectors: &Matcher, request: &Request) -> Result<bool, Failure> {
        selectors.selects(request, self)
    }

    fn versions(&self) -> Result<Vec<String>, Failure> {
        Err(Failure::Yielded)
    }
}

#[derive(Debug)]
pub(crate) struct Criteria {
    written: MatchResources,
    /// They mean what an entry's do.
    pub selectors: Matcher,
}

/// `None` if the request is not matched.
pub(crate) type Matched = Result<Option<String>, Failure>;

impl Criteria {
    pub fn new(written: &MatchResources) -> Self {
        let selectors = Matcher {
            namespace_selector: written.namespace_selector.clone(),
            object_selector: written.object_selector.clone(),
            ..Matcher::of(&Registration::for_any_request())
        };
        Self { written: written.clone(), selectors }
    }

    /// The version in which the policy sees the object. One sure no is enough, whatever else is unknown.
    pub fn version(&self, request: &Request, surroundings: &dyn Surroundings) -> Matched {
        let MatchResources { resource_rules, exclude_resource_rules, .. } = &self.written;
        let included = match resource_rules.is_empty() {
            true => Ok(Some(request.resource.version.clone())),
            false => self.first_version(resource_rules, request, surroundings),
        };
        if included == Ok(None) {
            return Ok(None);
        }
        let excluded = self.first_version(exclude_resource_rules, request, surroundings);
        if matches!(excluded, Ok(Some(_))) || !surroundings.selects(&self.selectors, request)? {
            return Ok(None);
        }
        excluded.and(included)
    }

    /// The request's own version if any rule names it. Otherwise the first served one that a rule names.
    fn first_version(&self, rules: &[NamedRule], request: &Request, surroundings: &dyn Surroundings) -> Matched {
        let is_named = |it: &NamedRule| it.names.is_empty() || it.names.iter().any(|name| name == request.name.given());
        let mut rules = rules.iter().filter(|it| it.rule.matches(request) && is_named(it)).peekable();
        let names = |it: &NamedRule, version: &str| it.rule.api_versions.iter().any(|pattern| fits(pattern, version));
        if rules.clone().any(|rule| names(rule, &request.resource.version)) {
            return Ok(Some(request.resource.version.clone()));
        }
        if rules.peek().is_none() || self.written.match_policy == MatchPolicy::Exact {
            return Ok(None);
        }
        let served = surroundings.versions()?;
        Ok(rules.find_map(|rule| served.iter().find(|version| names(rule, version))).cloned())
    }
}
