//! Builds each rule in `policies/` into a component, compiles that to machine code for the target's
//! baseline CPU, and writes the table that `src/config/builtin.rs` embeds.

#[path = "runtime/src/settings.rs"]
mod settings;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    for input in ["policies", "wit", "Cargo.toml"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    println!("cargo::rerun-if-changed=../Cargo.lock");
    println!("cargo::rerun-if-env-changed=USHER_POLICY_BUILD_DIR");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Never the outer target folder: the outer cargo holds its lock.
    let build_dir = env::var_os("USHER_POLICY_BUILD_DIR").map_or_else(|| out.join("policies"), PathBuf::from);

    write_if_changed(&out.join("vendored.rs"), vendored(&root)?.as_bytes())?;
    require_wasm_target()?;
    let rules = rules(&root.join("policies"))?;
    build_rules(&root, &build_dir, &rules)?;

    let mut config = settings::engine_config();
    // Naming a target turns off the detection of this machine's CPU features.
    config.target(&env::var("TARGET")?)?;
    let engine = wasmtime::Engine::new(&config)?;
    let mut table = String::from("&[\n");
    for rule in &rules {
        let module = build_dir.join(WASM_TARGET).join("policy").join(rule.replace('-', "_")).with_extension("wasm");
        let code = precompile(&engine, &module, &build_dir.join("precompiled")).with_context(|| rule.clone())?;
        let embedded = out.join(rule).with_extension("cwasm");
        write_if_changed(&embedded, &code)?;
        let manifest = fs::read_to_string(root.join("policies").join(rule).join("Cargo.toml"))?;
        let needs_settings = manifest.contains("\nneeds-settings = true");
        writeln!(table, "    ({rule:?}, {needs_settings}, include_bytes!({embedded:?})),")?;
    }
    write_if_changed(&out.join("builtins.rs"), (table + "]\n").as_bytes())
}

/// The table of files that `usher new` copies into a crate. The SDK stays two folders below the WIT.
fn vendored(root: &Path) -> Result<String> {
    let mut rows = Vec::new();
    for (ours, theirs) in [("policies/sdk/src", "usher/sdk/src"), ("wit", "wit")] {
        for entry in fs::read_dir(root.join(ours))? {
            let (entry, theirs) = (entry?, Path::new(theirs));
            rows.push(format!("    ({:?}, include_str!({:?})),\n", theirs.join(entry.file_name()), entry.path()));
        }
    }
    rows.sort();
    Ok(format!("&[\n{}]\n", rows.concat()))
}

fn require_wasm_target() -> Result<()> {
    let output =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM_TARGET]).output()?;
    let installed = Path::new(String::from_utf8(output.stdout)?.trim()).is_dir();
    ensure!(installed, "the built-in policies need Rust's WebAssembly target; run `rustup target add {WASM_TARGET}`");
    Ok(())
}

/// The crates that are modules, by name. The others are libraries.
fn rules(policies: &Path) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    for entry in fs::read_dir(policies)? {
        let entry = entry?;
        if entry.path().is_dir() && fs::read_to_string(entry.path().join("Cargo.toml"))?.contains("\"cdylib\"") {
            rules.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    rules.sort();
    Ok(rules)
}

fn build_rules(root: &Path, build_dir: &Path, rules: &[String]) -> Result<()> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--locked", "--profile", "policy", "--target", WASM_TARGET]);
    // With the version, as a dependency may have a rule's name.
    let version = env::var("CARGO_PKG_VERSION")?;
    cargo.args(rules.iter().map(|rule| format!("--package={rule}@{version}")));
    cargo.env("CARGO_TARGET_DIR", build_dir).env("CARGO_BUILD_BUILD_DIR", build_dir);
    // This replaces the host's flags. The stack fits the deepest object that the API server accepts.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Clink-arg=-zstack-size=8388608");
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    // Cargo reads this script's stdout as directives.
    ensure!(cargo.stdout(io::stderr()).status()?.success(), "the built-in policies did not build");
    Ok(())
}

/// Compiling takes seconds, so the result is kept under a hash of the module and the engine.
fn precompile(engine: &wasmtime::Engine, module: &Path, cache: &Path) -> Result<Vec<u8>> {
    let module = fs::read(module)?;
    let mut engine_hash = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut engine_hash);
    let cached = cache.join(format!("{}-{:x}", hex::encode(Sha256::digest(&module)), engine_hash.finish()));
    if let Ok(code) = fs::read(&cached) {
        return Ok(code);
    }
    let component = wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?;
    let code = engine.precompile_component(&component)?;
    fs::create_dir_all(cache)?;
    let partial = cached.with_extension(std::process::id().to_string());
    fs::write(&partial, &code)?;
    fs::rename(partial, cached)?;
    Ok(code)
}

/// An untouched file does not make cargo rebuild the host.
fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(content) {
        fs::write(path, content)?;
    }
    Ok(())
}
