//! What the API server refuses in a policy or a binding, beside its shape and its expressions.

use crate::manifest::{Action, BindingSpec, MatchResources, PolicySpec};
use cel_admission::Mistake;
use std::collections::HashSet;
use std::hash::Hash;
use usher_core::engine::{Phase, Selector};

const MAX_CONDITIONS: usize = 64;

const ONLY_VALIDATING: &str = "only the validating kind has this";
const ONLY_MUTATING: &str = "only the mutating kind has this";

pub(crate) fn mistake(field: impl ToString, message: impl ToString) -> Mistake {
    Mistake { field: field.to_string(), message: message.to_string() }
}

fn refuse(is_wrong: bool, field: &str, message: &str) -> Result<(), Mistake> {
    if is_wrong { Err(mistake(field, message)) } else { Ok(()) }
}

fn refuse_repeats<T: Eq + Hash>(list: &str, mut items: impl Iterator<Item = T>) -> Result<(), Mistake> {
    let mut seen = HashSet::new();
    let repeat = items.position(|item| !seen.insert(item));
    repeat.map_or(Ok(()), |at| Err(mistake(format!("{list}[{at}]"), "it repeats an earlier one")))
}

impl PolicySpec {
    pub fn check(&self, phase: Phase) -> Result<(), Mistake> {
        let has_no_rule = self.match_constraints.resource_rules.is_empty();
        refuse(has_no_rule, "matchConstraints.resourceRules", "a policy needs at least one rule")?;
        self.match_constraints.check("matchConstraints", phase)?;
        refuse(self.match_conditions.len() > MAX_CONDITIONS, "matchConditions", "a policy may have 64 at most")?;
        refuse_repeats("matchConditions", self.match_conditions.iter().map(|it| &it.name))?;
        refuse_repeats("auditAnnotations", self.audit_annotations.iter().map(|it| &it.key))?;
        if let Some(at) = self.validations.iter().position(|it| it.field_path.is_some()) {
            return Err(mistake(
                format!("validations[{at}].fieldPath"),
                "Kubernetes has no such key; builtin:cel does",
            ));
        }
        if phase == Phase::Validate {
            refuse(!self.mutations.is_empty(), "mutations", ONLY_MUTATING)?;
            refuse(self.reinvocation_policy.is_some(), "reinvocationPolicy", ONLY_MUTATING)?;
            let is_empty = self.validations.is_empty() && self.audit_annotations.is_empty();
            return refuse(is_empty, "validations", "a policy needs a validation or an audit annotation");
        }
        refuse(!self.validations.is_empty(), "validations", ONLY_VALIDATING)?;
        refuse(!self.audit_annotations.is_empty(), "auditAnnotations", ONLY_VALIDATING)?;
        refuse(self.mutations.is_empty(), "mutations", "a policy needs at least one")?;
        refuse(self.reinvocation_policy.is_none(), "reinvocationPolicy", "it is required; give Never or IfNeeded")
    }
}

impl BindingSpec {
    pub fn check(&self, phase: Phase) -> Result<(), Mistake> {
        self.match_resources.check("matchResources", phase)?;
        if let Some(param) = &self.param_ref {
            refuse(param.name.is_empty() == param.selector.is_none(), "paramRef", "give either a name or a selector")?;
            param.selector.iter().try_for_each(|selector| check_selector("paramRef.selector", selector))?;
        }
        let (actions, field) = (&self.validation_actions, "validationActions");
        if phase == Phase::Mutate {
            return refuse(!actions.is_empty(), field, ONLY_VALIDATING);
        }
        refuse(actions.is_empty(), field, "give at least one of Deny, Warn and Audit")?;
        refuse_repeats(field, actions.iter())?;
        refuse(actions.contains(&Action::Deny) && actions.contains(&Action::Warn), field, "give Deny or Warn, not both")
    }
}

impl MatchResources {
    fn check(&self, field: &str, phase: Phase) -> Result<(), Mistake> {
        check_selector(&format!("{field}.namespaceSelector"), &self.namespace_selector)?;
        check_selector(&format!("{field}.objectSelector"), &self.object_selector)?;
        let lists = [("resourceRules", &self.resource_rules), ("excludeResourceRules", &self.exclude_resource_rules)];
        for (list, rules) in lists {
            for (at, rule) in rules.iter().map(|it| &it.rule).enumerate() {
                let place = |key: &str| format!("{field}.{list}[{at}].{key}");
                let keys = ["apiGroups", "apiVersions", "operations", "resources"];
                let values = [&rule.api_groups, &rule.api_versions, &rule.operations, &rule.resources];
                for (key, values) in keys.into_iter().zip(values) {
                    refuse(values.is_empty(), &place(key), "an empty list matches nothing")?;
                    let is_mixed = key != "resources" && values.len() > 1 && values.iter().any(|it| it == "*");
                    refuse(is_mixed, &place(key), "`*` must stand alone")?;
                }
                if let Some(message) = rule.unknown_operation() {
                    return Err(mistake(place("operations"), message));
                }
                let deletes = list == "resourceRules" && rule.operations.iter().any(|it| it == "DELETE");
                refuse(deletes && phase == Phase::Mutate, &place("operations"), "a DELETE has no object to change")?;
            }
        }
        Ok(())
    }
}

fn check_selector(field: &str, selector: &Selector) -> Result<(), Mistake> {
    selector.fault().map_or(Ok(()), |(within, message)| Err(mistake(format!("{field}{within}"), message)))
}
