//! Chosen fields may not change once an object exists.

mod frozen;

use jsonpath_settings::{Condition, Kinds, Location, NonEmpty, Path};
use std::collections::{BTreeMap, BTreeSet};
use usher_sdk::prelude::*;

/// Which fields are frozen. Empty settings freeze the hardware selection of OpenStack NodeSets.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct TemplateImmutability {
    /// The kinds to judge. An object matches by group and kind.
    kinds: Kinds,
    /// Paths to what may not change.
    immutable: NonEmpty<Path>,
    /// Paths to parts that may change all the same.
    #[serde(default)]
    except: Vec<Path>,
    /// A condition on the old object. If it is false, the update passes.
    when: Option<Condition>,
    /// Map members that are null, `{}` or `[]` count as absent.
    #[serde(default)]
    ignore_empty: bool,
    /// Text added to the message.
    reason: Option<String>,
}

usher_sdk::export!(TemplateImmutability);

impl Rule for TemplateImmutability {
    // Go clients add empty structs and drop `exactMatch: false` when they write a NodeSet back.
    const EMPTY_SETTINGS: &'static str = r#"{
        "kinds": [{"apiVersion": "dataplane.openstack.org/v1beta1", "kind": "OpenStackDataPlaneNodeSet"}],
        "immutable": ["$.spec.baremetalSetTemplate.bmhLabelSelector", "$.spec.baremetalSetTemplate.hardwareReqs"],
        "except": ["$.spec.baremetalSetTemplate.hardwareReqs..[?@ == false]"],
        "when": "length(@.spec.nodes) > 0 && @.spec.baremetalSetTemplate",
        "ignoreEmpty": true,
        "reason": "while the NodeSet has nodes"
    }"#;

    fn register(&self) -> Result<Registration> {
        let kinds = self.kinds.distinct()?.into_iter();
        Ok(kinds.fold(Registration::new(), |registration, kind| registration.on(kind, &[Operation::Update])))
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let Some(old) = review.old else { return Ok(()) };
        let Some(old) = Condition::keep(self.when.as_ref(), old.root().to_value()?) else { return Ok(()) };
        let frozen = |object: Value| frozen::copy(&object, &self.except, self.ignore_empty);
        let old = frozen(old);
        let new = frozen(review.object.root().to_value()?);

        let mut reported = BTreeSet::new();
        for location in self.immutable.iter().flat_map(|path| changes(path, &old, &new)) {
            let field = location.field();
            if reported.insert(location) {
                verdict.deny(field.clone(), self.message(&field));
            }
        }
        Ok(())
    }
}

impl TemplateImmutability {
    /// Never shows a value, which may be secret.
    fn message(&self, field: &Field) -> String {
        let what = if *field == Field::root() { "the object".to_owned() } else { field.to_string() };
        match self.reason.as_deref() {
            None | Some("") => format!("Forbidden: cannot change {what}"),
            Some(reason) => format!("Forbidden: cannot change {what} {reason}"),
        }
    }
}

/// The locations that the path selects on one side only, or with different values.
fn changes<'a>(path: &Path, old: &'a Value, new: &'a Value) -> impl Iterator<Item = Location<'a>> + use<'a> {
    let mut sides: BTreeMap<Location, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, object) in [old, new].into_iter().enumerate() {
        for (location, value) in path.select(object) {
            sides.entry(location).or_default()[side] = Some(value);
        }
    }
    sides.into_iter().filter(|(_, [before, after])| before != after).map(|(location, _)| location)
}

#[cfg(test)]
mod tests {
    use super::*;
    use usher_sdk::testing::Harness;

    fn rule(changed: Value) -> Result<Harness<TemplateImmutability>> {
        let mut settings = json!({"kinds": [{"apiVersion": "v1", "kind": "Secret"}], "immutable": ["$.data"]});
        settings.as_object_mut().unwrap().extend(changed.as_object().unwrap().clone());
        Harness::new(settings)
    }

    #[test]
    fn bad_settings_are_refused_at_their_field() {
        for (changed, start) in [
            (json!({"kinds": []}), "kinds: must have at least one entry"),
            (json!({"kinds": [{"apiVersion": "v1", "kind": ""}]}), "kinds[0].kind: must be given"),
            (json!({"immutable": []}), "immutable: must have at least one entry"),
            (json!({"immutable": ["$.a", "spec.b"]}), "immutable[1]: a path must start with"),
            (json!({"except": ["$.a["]}), "except[0]: invalid path"),
            (json!({"when": "@.a = 1"}), "when: invalid condition"),
            (json!({"paths": []}), "paths: unknown field"),
        ] {
            let error = rule(changed).err().unwrap().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn other_settings_inherit_nothing_from_the_empty_ones() {
        assert!(Harness::<TemplateImmutability>::new(json!({})).is_ok());
        assert!(Harness::<TemplateImmutability>::new(json!({"reason": "because"})).is_err());
    }

    #[test]
    fn each_location_is_reported_once_and_without_its_value() {
        let rule = rule(json!({"immutable": ["$.data.*", "$.data['b', 'b']", "$"]})).unwrap();
        let (old, new) = (json!({"data": {"a.key": "x", "b": "x", "c": "x"}}), json!({"data": {"b": "y", "c": "x"}}));
        let verdict = rule.update(&old, &new);
        assert_eq!(verdict.fields(), ["data[a.key]", "data.b", ""]);
        let expected = ["data[a.key]", "data.b", "the object"].map(|what| format!("Forbidden: cannot change {what}"));
        assert_eq!(verdict.errors(), expected);
    }
}
