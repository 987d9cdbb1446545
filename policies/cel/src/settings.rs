//! The settings, as they are written and compiled.

use crate::keys::{Key, KeySettings};
use cel_admission::{Expressions, Mutation, Spec, Validation, Variable};
use std::cell::{OnceCell, RefCell};
use usher_cel::{Arena, Env};
use usher_sdk::prelude::*;

/// What to check and change in the objects that the entry's `rules` name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cel {
    /// Named expressions, which later ones read as `variables.NAME`.
    #[serde(default)]
    pub variables: Vec<Variable>,
    /// Expressions that must all be true.
    #[serde(default)]
    pub validations: Vec<Validation>,
    /// Changes to the object, made in this order and before any validation.
    #[serde(default)]
    pub mutations: Vec<Mutation>,
    /// What to remember of stored objects. Expressions look it up as `keys.NAME.has(...)`.
    #[serde(default)]
    pub keys: Vec<KeySettings>,
    #[serde(skip)]
    compiled: OnceCell<Compiled>,
    #[serde(skip)]
    arena: RefCell<Arena>,
}

pub struct Compiled {
    pub expressions: Expressions,
    pub keys: Vec<Key>,
}

impl Cel {
    pub fn compiled(&self) -> Result<&Compiled> {
        match self.compiled.get() {
            Some(compiled) => Ok(compiled),
            None => self.compile().map(|compiled| self.compiled.get_or_init(|| compiled)),
        }
    }

    /// Lends an empty arena, whose memory is kept from call to call.
    pub fn with_arena<T>(&self, borrow: impl FnOnce(&Arena) -> T) -> T {
        let mut arena = self.arena.borrow_mut();
        arena.reset();
        borrow(&arena)
    }

    fn compile(&self) -> Result<Compiled> {
        let Self { variables, validations, mutations, .. } = self;
        if validations.is_empty() && mutations.is_empty() && !self.keys.iter().any(|key| key.unique) {
            return Err(Error::new("there is nothing to do; give validations, mutations or a key that is unique"));
        }
        let keys = (0..self.keys.len()).map(|position| Key::compile(&self.keys, position));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let env = keys.iter().fold(Env::admission(), |env, key| key.declare(env));
        let expressions = Expressions::compile(&Spec { variables, validations, mutations, ..Spec::default() }, env)
            .map_err(|mistake| Error::at(&*mistake.field, self.with_hint(mistake.message)))?;
        Ok(Compiled { expressions, keys })
    }

    fn with_hint(&self, message: String) -> String {
        let names: Vec<&str> = self.keys.iter().map(|key| key.name.as_str()).collect();
        let hint = match message.split_once("undeclared reference to '").map(|(_, name)| name) {
            Some(name) if name.starts_with("keys") && names.is_empty() => "the settings declare no keys".to_owned(),
            Some(name) if name.starts_with("keys") => {
                format!("write keys.NAME.has(...), get, count or list, where NAME is {}", names.join(" or "))
            }
            Some(name) if name.starts_with("params") => {
                "use variables for constants, and keys for other objects".into()
            }
            _ => return message,
        };
        format!("{message}; {hint}")
    }
}
