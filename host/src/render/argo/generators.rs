//! The Applications of an ApplicationSet, where the repository alone decides them.

use crate::render::applier::{Applier, Plan};
use crate::render::files::Files;
use crate::render::output::Stop;
use crate::render::place::Written;
use crate::render::tree::Loose;
use globset::GlobBuilder;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MAX_APPLICATIONS: usize = 2_000;

/// By the names of a plain template, such as `path.basename`.
type Parameters = BTreeMap<String, String>;

pub fn application_set(files: &Files, applier: &Applier) -> Plan {
    let (spec, mut plan) = (&applier.spec, Plan::default());
    let template = spec.get("template");
    for generator in spec.items("generators") {
        let cannot = |what: &str| {
            Stop::Unchecked(
                generator.place.says(format!("usher cannot work out {what}, so its Applications were not followed")),
            )
        };
        let all = generate(files, applier, &generator.tree).filter(|_| spec.tree["templatePatch"].is_null());
        let Some(all) = all else {
            plan.add(Err(cannot("this generator")), files.remote_destination().map(String::as_str));
            continue;
        };
        for parameters in all {
            let name = filled(&template.tree["metadata"]["name"], &parameters);
            let Some((name, tree)) = name.zip(filled(&template.tree["spec"], &parameters)) else {
                plan.add(
                    Err(cannot("the template for this generator")),
                    files.remote_destination().map(String::as_str),
                );
                continue;
            };
            let spec = Written { place: template.place.at("spec"), tree };
            let mut own = super::application(files, applier, name.as_str().unwrap_or_default(), &spec);
            plan.targets.append(&mut own.targets);
            plan.stops.append(&mut own.stops);
        }
    }
    plan
}

/// Nothing for a generator that asks a cluster or a service, or has a selector or a template of its own.
fn generate(files: &Files, applier: &Applier, generator: &Value) -> Option<Vec<Parameters>> {
    let [(kind, settings)] = generator.members().collect::<Vec<_>>()[..] else { return None };
    let all = match kind.as_str() {
        _ if ["template", "elementsYaml", "pathParamPrefix"].iter().any(|key| !settings[key].is_null()) => return None,
        "list" => settings["elements"].items().iter().map(|element| flattened("", element)).collect(),
        "git" => git(files, applier, settings)?,
        "matrix" => {
            let [first, second] = settings["generators"].items() else { return None };
            let mut all = Vec::new();
            for outer in generate(files, applier, first)? {
                let second = filled(second, &outer).unwrap_or_else(|| second.clone());
                all.extend(
                    generate(files, applier, &second)?
                        .into_iter()
                        .map(|it| it.into_iter().chain(outer.clone()).collect()),
                );
                (all.len() <= MAX_APPLICATIONS).then_some(())?;
            }
            all
        }
        _ => return None,
    };
    (all.len() <= MAX_APPLICATIONS).then_some(all)
}

fn git(files: &Files, applier: &Applier, settings: &Value) -> Option<Vec<Parameters>> {
    let of_files = settings["directories"].is_null();
    let entries = settings[if of_files { "files" } else { "directories" }].items();
    let url = settings["repoURL"].text()?;
    let mut globs = Vec::new();
    let mut found: Vec<(PathBuf, PathBuf)> = Vec::new();
    for entry in entries {
        let pattern = entry["path"].text().filter(|it| !it.contains("{{"))?.trim_start_matches("./");
        let glob = GlobBuilder::new(pattern).literal_separator(!of_files).build().ok()?.compile_matcher();
        if entry["exclude"] == true {
            globs.push(glob);
            continue;
        }
        let fixed: Vec<&str> = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let (top, start) =
            applier.find(files, url, applier.sameness(files, url), &fixed.join("/"), &applier.spec.place).ok()?;
        let walk =
            ignore::WalkBuilder::new(start).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
        let paths = walk
            .flatten()
            .filter(|it| it.file_type().is_some_and(|it| if of_files { it.is_file() } else { it.is_dir() }));
        let paths = paths.filter_map(|it| Some((it.path().strip_prefix(&top).ok()?.to_owned(), it.into_path())));
        found.extend(paths.filter(|(inner, _)| glob.is_match(inner)));
    }
    found.sort();
    found.dedup();
    let mut all = Vec::new();
    for (inner, path) in found.iter().filter(|(inner, _)| !globs.iter().any(|glob| glob.is_match(inner))) {
        let mut own =
            if of_files { of_path(inner.parent()?, inner.file_name()?.to_str()) } else { of_path(inner, None) };
        for (key, value) in settings["values"].members() {
            own.insert(format!("values.{key}"), filled(value, &own)?.scalar()?);
        }
        if !of_files {
            all.push(own);
            continue;
        }
        let content = files.documents(path).ok()?.first()?.tree.clone();
        let elements = content.as_array().cloned().unwrap_or_else(|| vec![content]);
        all.extend(elements.iter().map(|element| flattened("", element).into_iter().chain(own.clone()).collect()));
    }
    Some(all)
}

fn of_path(folder: &Path, file: Option<&str>) -> Parameters {
    let whole = folder.to_string_lossy().into_owned();
    let mut parameters = Parameters::from(["path", "path.path"].map(|key| (key.to_owned(), whole.clone())));
    for (key, name) in [("basename", whole.rsplit('/').next()), ("filename", file)] {
        let Some(name) = name else { continue };
        let normal = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
        parameters.insert(format!("path.{key}"), name.to_owned());
        parameters.insert(format!("path.{key}Normalized"), normal.trim_matches(['-', '.']).to_owned());
    }
    for (n, segment) in whole.split('/').enumerate() {
        parameters
            .extend([format!("path[{n}]"), format!("index .path.segments {n}")].map(|key| (key, segment.to_owned())));
    }
    parameters
}

fn flattened(prefix: &str, value: &Value) -> Parameters {
    let inner = value.members().flat_map(|(key, inner)| flattened(&format!("{prefix}.{key}"), inner));
    inner.chain(value.scalar().map(|text| (prefix.trim_start_matches('.').to_owned(), text))).collect()
}

/// Nothing if the template does more than name a parameter.
fn filled(template: &Value, parameters: &Parameters) -> Option<Value> {
    Some(match template {
        Value::String(text) => {
            let mut parts = text.split("{{");
            let mut out = parts.next()?.to_owned();
            for part in parts {
                let (name, rest) = part.split_once("}}")?;
                out = out + parameters.get(name.trim().trim_start_matches('.'))? + rest;
            }
            out.into()
        }
        Value::Array(items) => items.iter().map(|item| filled(item, parameters)).collect::<Option<_>>()?,
        Value::Object(members) => {
            members.iter().map(|(key, inner)| Some((key.clone(), filled(inner, parameters)?))).collect::<Option<_>>()?
        }
        other => other.clone(),
    })
}
