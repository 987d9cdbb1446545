//! `usher inspect`

use super::sources::SourceArgs;
use super::{Exit, output};
use crate::config::Loader;
use crate::config::builtin_names;
use crate::input::Origin;
use crate::registry::{Remote, Tags};
use crate::report::inspection::{self, Inspection};
use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};
use std::path::Path;
use usher_core::engine::{ConfigureError, Grants, Setup};
use usher_core::spelling;

#[derive(clap::Args)]
pub struct Args {
    /// A built-in's name, or a module as a policies file names it [default: list the built-ins]
    module: Option<String>,
    /// Show what the module matches and reads under these settings
    #[arg(long, value_name = "JSON", requires = "module", value_parser = settings)]
    settings: Option<Map<String, Value>>,
    /// How to show it; markdown without a module is the reference of all built-ins
    #[arg(short = 'o', long = "output", value_enum, default_value = "text", value_name = "FORMAT")]
    format: Format,
    #[command(flatten)]
    sources: SourceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

fn settings(json: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(json)
}

pub fn run(args: &Args) -> Result<Exit> {
    // What a module reads there is what a cluster must let usher read.
    let loader = Loader::for_webhook(args.sources.fetcher(Tags::Reuse)?)?;
    let text = if let Some(module) = &args.module {
        let is_builtin = !module.contains(['/', '.', ':']) && !Path::new(module).is_file();
        let module = if is_builtin { format!("builtin:{module}") } else { module.clone() };
        let found = inspect(&loader, &module, args.settings.clone())?;
        match args.format {
            Format::Text => inspection::text(&found),
            Format::Json => serde_json::to_string_pretty(&found)? + "\n",
            Format::Markdown => inspection::markdown(&found),
        }
    } else {
        let builtins = builtin_names().map(|name| inspect(&loader, &format!("builtin:{name}"), None));
        let builtins = builtins.collect::<Result<Vec<_>>>()?;
        match args.format {
            Format::Text => inspection::list(&builtins),
            Format::Json => serde_json::to_string_pretty(&builtins)? + "\n",
            Format::Markdown => inspection::reference(&builtins),
        }
    };
    output::to_stdout(|out| out.write_all(text.as_bytes()))?;
    Ok(Exit::Clean)
}

fn inspect(loader: &Loader, module: &str, settings: Option<Map<String, Value>>) -> Result<Inspection> {
    let compiled = loader.module(module, &Origin::default())?;
    // A URL may hold credentials.
    let module = &Remote::parse(module, module.as_ref())?.map_or_else(|| module.to_owned(), |it| it.to_string());
    let description = compiled.describe().with_context(|| format!("{module} cannot describe itself"))?;
    let given = settings.is_some();
    let settings = Value::Object(settings.unwrap_or_default()).to_string();
    let grants = Grants { is_under_test: true, ..Grants::default() };
    let registration =
        match compiled.configure(&Setup { policy: module.as_str().into(), settings, grants, ..Setup::default() }) {
            Ok(configured) => Some(configured.registration().clone()),
            Err(ConfigureError::Refused(_)) if !given => None,
            Err(ConfigureError::Refused(refusal)) => {
                let separator = if refusal.field.is_empty() { "" } else { ": " };
                bail!("--settings: {}{separator}{}", refusal.field, spelling::improve(&refusal.message))
            }
            Err(error) => bail!("{module}: {error}"),
        };
    Ok(Inspection::new(description, registration))
}
