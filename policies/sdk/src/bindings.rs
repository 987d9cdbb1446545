//! Generated from `wit/`. Rules use the types at the crate's root instead.
#![allow(unsafe_code, missing_docs)]

wit_bindgen::generate!({
    path: "../../wit",
    world: "policy",
    pub_export_macro: true,
    export_macro_name: "export_module",
    default_bindings_module: "usher_sdk::bindings",
    additional_derives: [PartialEq],
});

pub use exports::usher::policy::rule;
pub use usher::policy::{host, types};
