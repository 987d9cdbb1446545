//! From a `module` value to compiled code.

use super::builtin::{self, builtin_names};
use super::reference::{BUILTIN, Source};
use super::{Entry, ModuleRef, Pins, foreign};
use crate::input::Origin;
use crate::registry::{Fetched, Fetcher, Remote, read_module};
use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use usher_core::digest::Digest;
use usher_core::engine::{Compiler, Module};
use usher_core::spelling;
use usher_runtime::Components;

pub struct Modules {
    components: Arc<Components>,
    /// One for each format of module file, in the order in which they are asked.
    compilers: Vec<Arc<dyn Compiler>>,
    fetcher: Fetcher,
    /// By built-in name or content hash, so that policies share a module's machine code.
    loaded: Mutex<HashMap<String, Weak<dyn Module>>>,
}

impl Modules {
    pub fn new(fetcher: Fetcher, is_webhook: bool) -> Result<Self> {
        let components = Arc::new(Components::new(fetcher.cache.clone(), is_webhook)?);
        let compilers: Vec<Arc<dyn Compiler>> =
            vec![Arc::new(usher_kubewarden::Compiler::new(fetcher.cache.clone())), components.clone()];
        Ok(Self { components, compilers, fetcher, loaded: Mutex::default() })
    }

    pub fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    /// The fetcher of every module, with what an entry and its PolicyServer add to it.
    pub fn fetcher_for(&self, entry: &Entry, origin: &Origin) -> Result<Fetcher> {
        let is_demanding = entry.digest.is_some() || entry.public_keys.is_some();
        ensure!(!is_demanding || !entry.module.is_builtin(), "a built-in takes neither digest nor publicKeys");
        let mut fetcher = self.fetcher.clone();
        // This comes first, so that the entry's own keys cannot pass for a verification file.
        entry.pull_terms.iter().try_for_each(|terms| terms.apply_to(&mut fetcher))?;
        let verification = &mut fetcher.verification;
        verification.digest = entry.digest;
        if let Some(keys) = &entry.public_keys {
            ensure!(!keys.is_empty(), "publicKeys is empty, so no module could pass");
            let keys = keys.iter().map(|key| key.read(origin));
            verification.signed_by_any(keys.collect::<Result<_>>().context("publicKeys")?);
        }
        Ok(fetcher)
    }

    pub fn load(&self, module: &ModuleRef, origin: &Origin, fetcher: &Fetcher, pins: &Pins) -> Result<Arc<dyn Module>> {
        let text = module.as_written();
        match module.source(origin)? {
            Source::Builtin(name) => {
                let unknown = || anyhow!(spelling::unknown("built-in", name, builtin_names()));
                self.shared(text.to_owned(), || builtin::load(&self.components, name).ok_or_else(unknown)?)
            }
            Source::Remote(remote) => self.fetch(text, &remote, fetcher, pins),
            Source::File(path) => self.read(text, &path, fetcher),
        }
    }

    fn fetch(&self, module: &str, remote: &Remote, fetcher: &Fetcher, pins: &Pins) -> Result<Arc<dyn Module>> {
        let mut verification = fetcher.verification.clone();
        verification.digest = verification.digest.or_else(|| pins.agreed_for(module));
        let compiled = fetcher.fetch(remote, &verification).and_then(|Fetched { module: bytes, digest }| {
            tracing::info!(module = remote.to_string(), digest = digest.to_string(), "fetched a module");
            pins.note(module, digest);
            self.compile(&bytes)
        });
        compiled.with_context(|| format!("cannot load {remote}"))
    }

    fn read(&self, module: &str, path: &Path, fetcher: &Fetcher) -> Result<Arc<dyn Module>> {
        let compiled = read_module(path)
            .and_then(|bytes| fetcher.verification.check_file(&bytes).and_then(|()| self.compile(&bytes)));
        compiled.with_context(|| match builtin_names().any(|name| name == module) {
            true => format!("cannot load {} (did you mean `{BUILTIN}{module}`?)", path.display()),
            false => format!("cannot load {}", path.display()),
        })
    }

    pub fn compile(&self, bytes: &[u8]) -> Result<Arc<dyn Module>> {
        if let Some(what) = foreign::of_module(bytes) {
            bail!(what);
        }
        let digest = Digest::of(bytes);
        let compile = || self.compilers.iter().find_map(|compiler| compiler.compile(bytes, digest).transpose());
        self.shared(digest.to_string(), || compile().context("it is not a WebAssembly module")?)
    }

    fn shared(&self, key: String, load: impl FnOnce() -> Result<Arc<dyn Module>>) -> Result<Arc<dyn Module>> {
        let known = self.loaded.lock().get(&key).and_then(Weak::upgrade);
        let compiled = known.map_or_else(load, Ok)?;
        let mut loaded = self.loaded.lock();
        loaded.retain(|_, compiled| compiled.strong_count() > 0);
        loaded.insert(key, Arc::downgrade(&compiled));
        Ok(compiled)
    }
}
