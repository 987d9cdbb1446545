//! Write a rule for usher.
//!
//! A rule is one struct, which is also its settings, and an implementation of [`Rule`].
//! [`export!`] turns it into a module, and [`testing`] runs it natively.
//! [`PodSpec`], [`Quantity`], [`ImageReference`] and [`LabelSelector`] read what many rules look at.
//!
//! ```
//! use usher_sdk::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct RequiredLabel {
//!     /// The label that every Deployment must have.
//!     label: String,
//! }
//!
//! impl Rule for RequiredLabel {
//!     fn register(&self) -> Result<Registration> {
//!         Ok(Registration::new().on_write(Kind::namespaced("apps/v1", "Deployment")))
//!     }
//!
//!     fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
//!         if !review.object.metadata()?.labels.contains_key(&self.label) {
//!             let field = Field::new("metadata.labels").key(&self.label);
//!             verdict.deny(field, format!("label {} is missing", self.label));
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let rule = usher_sdk::testing::Harness::<RequiredLabel>::new(json!({"label": "team"}))?;
//! let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}});
//! assert_eq!(rule.create(&web).errors(), ["label team is missing"]);
//! # Ok::<(), Error>(())
//! ```
#![warn(missing_docs)]

#[doc(hidden)]
pub mod bindings;
#[doc(hidden)]
pub mod driver;
mod error;
#[cfg(not(target_arch = "wasm32"))]
mod fake_host;
mod field;
mod host;
mod image;
mod index;
mod json;
mod log;
mod object;
mod patch;
mod quantity;
mod registration;
mod request;
mod review;
mod selector;
mod stored;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod tree;
mod verdict;
mod workload;

pub use bindings::types::{Level, Operation, Phase, Severity};
pub use error::{Error, Result};
pub use field::Field;
pub use host::in_admission;
pub use image::ImageReference;
pub use index::{Entries, Found, Holder, Query};
pub use json::Json;
pub use log::log;
pub use object::{Metadata, Object, OwnerReference};
pub use quantity::Quantity;
pub use registration::{Kind, Registration};
pub use request::{AdmissionRequest, GroupVersionKind, GroupVersionResource};
pub use review::{Review, User};
pub use selector::LabelSelector;
pub use stored::StoredObject;
pub use verdict::Verdict;
pub use workload::{Container, ContainerType, PodSpec};

/// What nearly every rule uses.
pub mod prelude {
    pub use crate::{
        Entries, Error, Field, Holder, Json, Kind, Object, Operation, Query, Registration, Result, Review, Rule,
        Verdict,
    };
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};
}

/// A rule. The implementing struct is parsed from the policy's settings, and its doc comments
/// become the settings schema. Unknown keys are refused.
pub trait Rule: serde::de::DeserializeOwned + schemars::JsonSchema + 'static {
    /// The JSON that stands in for empty settings.
    const EMPTY_SETTINGS: &'static str = "{}";

    /// Says what the rule matches and reads. An error refuses the settings.
    fn register(&self) -> Result<Registration>;

    /// Adds the entries of a stored object, of a kind that the rule reads.
    ///
    /// An error means that the object's keys are unknown, so that no key can be proven free:
    /// read no more of the object than the keys need.
    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        let _ = (object, entries);
        Ok(())
    }

    /// Judges one request.
    ///
    /// An error means that the rule could not decide: the verdict is dropped, and the request is
    /// denied as the policy's failure. Where the object is at fault, use [`Verdict::deny`] or
    /// [`Verdict::deny_with`] instead.
    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()>;
}

/// Makes the crate a module that runs the given [`Rule`]. The module takes its name and version
/// from `Cargo.toml`, and its docs from the `README.md` beside it.
#[macro_export]
macro_rules! export {
    ($rule:ty) => {
        const _: () = {
            struct Package;
            impl $crate::driver::Package for Package {
                type Rule = $rule;
                const NAME: &'static str = env!("CARGO_PKG_NAME");
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
                const DOCS: &'static str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md"));
            }

            // The export names would upset a native linker.
            #[cfg(target_arch = "wasm32")]
            const _: () = {
                type Module = $crate::driver::Module<Package>;
                $crate::bindings::export_module!(Module);
            };
            // Keeps the rule in use in native builds, which would otherwise warn of dead code.
            let _ = std::mem::size_of::<$crate::driver::Module<Package>>();
        };
    };
}
