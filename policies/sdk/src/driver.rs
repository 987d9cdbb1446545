//! Runs a [`Rule`] behind the WIT exports. Native tests go through the same functions.

use crate::bindings::{host, rule, types};
use crate::host::Imports;
use crate::{Entries, Error, Field, Object, Result, Review, Rule, Verdict};
use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::marker::PhantomData;

/// Implemented by [`export!`](crate::export).
pub trait Package {
    type Rule: Rule;
    const NAME: &'static str;
    const VERSION: &'static str;
    const DOCS: &'static str;
}

pub struct Module<P: Package>(PhantomData<P>);

thread_local! {
    static CONFIGURED: OnceCell<&'static dyn Any> = const { OnceCell::new() };
}

fn configured<R: Rule>() -> Result<&'static R> {
    let rule = CONFIGURED.with(|cell| cell.get().and_then(|rule| rule.downcast_ref()));
    rule.ok_or_else(|| Error::new("the rule has no settings yet"))
}

impl<P: Package> rule::Guest for Module<P> {
    fn describe() -> types::Description {
        types::Description {
            name: P::NAME.to_owned(),
            version: P::VERSION.to_owned(),
            docs: P::DOCS.to_owned(),
            settings_schema: schemars::schema_for!(P::Rule).to_value().to_string(),
        }
    }

    fn configure(settings: String) -> Result<types::Registration, types::SettingsError> {
        // A module has no stderr.
        std::panic::set_hook(Box::new(|panic| host::panicked(&panic.to_string())));
        let (rule, registration) = configure::<P::Rule>(&settings)
            .map_err(|error| types::SettingsError { field: error.field.0, message: error.message })?;
        CONFIGURED.with(|cell| {
            cell.get_or_init(|| Box::leak(Box::new(rule)));
        });
        Ok(registration)
    }

    fn index(object: types::Object) -> Result<Vec<types::Entry>, String> {
        let types::Object { api_version, kind, namespace, name, json } = &object;
        let object = Object { api_version, kind, namespace, name, json };
        configured::<P::Rule>().and_then(|rule| index(rule, &object)).map_err(|error| error.to_string())
    }

    fn evaluate(request: types::Request) -> types::Verdict {
        let verdict = configured::<P::Rule>().and_then(|rule| evaluate(rule, &Review::new(&request, &Imports)));
        verdict
            .unwrap_or_else(|error| {
                // The contract wants a verdict all the same, which usher ignores.
                host::fail(&error.field.0, &error.message);
                Verdict::default()
            })
            .into_wit()
    }
}

pub(crate) fn configure<R: Rule>(settings: &str) -> Result<(R, types::Registration)> {
    let settings = if settings == "{}" { R::EMPTY_SETTINGS } else { settings };
    let mut reader = serde_json::Deserializer::from_str(settings);
    // A misspelt key must not turn a check off, even if the author left out `deny_unknown_fields`.
    let mut unknown: Option<Field> = None;
    let mut note_unknown = |path: serde_ignored::Path| {
        unknown.get_or_insert_with(|| field_of(&path));
    };
    let rule: R = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut reader, &mut note_unknown))
        .map_err(|error| Error::from_serde(&error))?;
    if let Some(field) = unknown {
        return Err(Error::at(field, "unknown field"));
    }
    let registration = rule.register()?.0;
    Ok((rule, registration))
}

fn field_of(path: &serde_ignored::Path) -> Field {
    use serde_ignored::Path;
    match path {
        Path::Root => Field::root(),
        Path::Seq { parent, index } => field_of(parent).index(*index),
        Path::Map { parent, key } => field_of(parent).key(key),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => field_of(parent),
    }
}

pub(crate) fn index(rule: &impl Rule, object: &Object) -> Result<Vec<types::Entry>> {
    let mut entries = Entries::default();
    rule.index(object, &mut entries)?;
    Ok(entries.0)
}

pub(crate) fn evaluate(rule: &impl Rule, review: &Review) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    rule.evaluate(review, &mut verdict)?;
    verdict.finish_patch(review.object.root());
    // An old version that cannot be indexed holds nothing that is known, so every claim stands.
    if let Some(old) = review.old.filter(|_| !verdict.claims.is_empty())
        && let Ok(entries) = index(rule, &old)
    {
        let held: BTreeSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
        verdict.claims.retain(|claim| !held.contains(claim.key.as_str()));
    }
    Ok(verdict)
}
