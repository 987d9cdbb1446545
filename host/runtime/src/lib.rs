//! The WebAssembly sandbox, and the components that implement `wit/`.
//!
//! [`sandbox`] holds any module to its limits of time and memory, and [`code_cache`] keeps its machine code between
//! runs. [`Components`] turns a component's bytes into a [`Module`].

pub mod cache;
pub mod code_cache;
mod component;
pub mod sandbox;
pub mod settings;

pub use component::{Interfaces, interfaces};

use anyhow::{Context, Result};
use cache::Cache;
use code_cache::CodeCache;
use component::ComponentLinker;
use sandbox::Sandbox;
use std::sync::Arc;
use usher_core::digest::Digest;
use usher_core::engine::{Compiler, Module};
use wasmparser::Parser;
use wasmtime::component::Component;

pub struct Components {
    sandbox: Arc<Sandbox>,
    linker: ComponentLinker,
    code: CodeCache,
}

impl Components {
    /// A rule may register for less in a webhook than for files.
    pub fn new(cache: Cache, is_webhook: bool) -> Result<Self> {
        let sandbox = Sandbox::new(&settings::engine_config())?;
        let code = CodeCache::new(cache, sandbox.engine.clone());
        Ok(Self { linker: ComponentLinker::new(sandbox.clone(), is_webhook)?, code, sandbox })
    }

    /// # Safety
    ///
    /// The code is run as it is, so it must come from this same wasmtime, and from nobody who is not trusted.
    #[allow(unsafe_code)]
    pub unsafe fn load_precompiled(&self, name: &str, code: &[u8]) -> Result<Arc<dyn Module>> {
        // SAFETY: the caller's.
        self.linker.link(&unsafe { Component::deserialize(&self.sandbox.engine, code) }?, name)
    }
}

impl Compiler for Components {
    /// It takes any core module for a rule as cargo leaves it, so it must be the last compiler that is asked.
    fn compile(&self, bytes: &[u8], digest: Digest) -> Result<Option<Arc<dyn Module>>> {
        let component = match (Parser::is_component(bytes), Parser::is_core_wasm(bytes)) {
            (true, _) => self.code.get_or_compile(digest, |engine| component::compile(engine, bytes))?,
            (_, true) => {
                self.code.get_or_compile(digest, |engine| component::compile(engine, &componentize(bytes)?))?
            }
            _ => return Ok(None),
        };
        self.linker.link(&component, &digest.hex()).map(Some)
    }
}

/// Wraps a rule as cargo leaves it, a core module, into a component.
pub fn componentize(core: &[u8]) -> Result<Vec<u8>> {
    let encoded = wit_component::ComponentEncoder::default().validate(true).module(core).and_then(|it| it.encode());
    encoded.context("it is a WebAssembly module, but not an usher rule")
}
