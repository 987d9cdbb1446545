//! Turns writes into results that point at the files.

use super::write::Write;
use super::{Judgement, admission, placeholders};
use crate::input::{Diagnostic, Location, Manifest};
use crate::report::Judged;
use rayon::prelude::*;
use usher_apiserver::{Reason, Refusal};
use usher_core::engine::{Finding, Severity};
use usher_core::object::versions::Versions;
use usher_core::object::{self, Object, field};

pub fn gather(mut writes: Vec<Write>, mut problems: Vec<Diagnostic>) -> Judgement {
    let mut unchecked = Vec::new();
    for write in &mut writes {
        // usher has done its job here, and knows the verdict.
        if let Some(Refusal { message, field, .. }) = write.refusal.take_if(|it| it.reason == Reason::Malformed) {
            let message = format!("the API server would refuse it: {message}");
            write.review.verdict.findings.push(Finding::new("apiserver".into(), Severity::Error, message, field));
            write.is_unchanged = false;
        }
        let named = |refusal, ending| diagnostic(write.change.manifest, refusal, ending);
        match &write.refusal {
            Some(refusal) if placeholders::is_placeholder(refusal) => {
                unchecked.push(named(refusal, ", so the object was not judged"));
            }
            Some(refusal) => problems.push(named(refusal, "")),
            None => unchecked.extend(write.placeholders.first().map(|it| named(it, "; the rest was judged"))),
        }
    }
    let warnings = overlap(&writes).into_iter().collect();
    writes.retain(|write| write.refusal.is_none());
    let (results, objects) = writes.into_par_iter().map(result).unzip();
    Judgement { results, objects, problems, warnings, unchecked }
}

fn diagnostic(Manifest { object, location }: &Manifest, refusal: &Refusal, ending: &str) -> Diagnostic {
    let line = location.locate(&[&refusal.field]).first().map_or(location.line, |span| span.line);
    let message = format!("{} {}: {refusal}{ending}", object.kind.kind, object.name);
    Diagnostic { file: location.source.name.clone(), line: Some(line), message }
}

/// Overlays of one base define nearly everything twice, which is worth one warning and not hundreds.
fn are_overlays(first: &Location, second: &Location) -> bool {
    first.unit() != second.unit() && [first, second].iter().any(|it| it.unit() != it.source.name)
}

fn overlap(writes: &[Write]) -> Option<Diagnostic> {
    let twice = writes.iter().filter_map(|it| Some((it.change.defined_before?, &it.change.manifest.location)));
    let mut twice = twice.filter(|(first, second)| are_overlays(first, second));
    let ((first, second), more) = (twice.next()?, twice.count());
    let objects = if more == 0 { "an object".to_owned() } else { format!("{} objects in all", more + 1) };
    let message = format!(
        "it defines an object that {} defines too, and such repeats concern {objects}. They were judged as one \
         cluster; if they are for several, say so in usher.yaml, which `usher init` proposes",
        first.unit()
    );
    Some(Diagnostic::in_file(second.unit(), message))
}

fn result(write: Write) -> (Judged, Object) {
    let Write { change, object, review, placeholders, is_unchanged, .. } = write;
    let (Manifest { object: file, location }, mut verdict) = (change.manifest, review.verdict);
    placeholders::excuse(&mut verdict.findings, &placeholders, &object, file);
    let written = fields_as_written(&mut verdict.findings, &object, file);
    if let Some(first) = change.defined_before.filter(|first| !are_overlays(first, location)) {
        let message = format!(
            "{} {} is defined twice: at {}:{} and at {}:{}",
            file.kind.kind, file.name, first.source.name, first.line, location.source.name, location.line
        );
        verdict.findings.push(admission::warning(message, "metadata.name"));
    }
    let mut judged = Judged::new(file, change.operation, Some(location.clone()), verdict);
    judged.is_unchanged = is_unchanged;
    for (position, field) in written {
        judged.verdict.findings[position].field = field;
    }
    (judged, object)
}

/// Points each finding at the file's own field, where that has another name or place than in the judged object.
/// Returns the fields that it replaced, by the finding's position.
fn fields_as_written(findings: &mut [Finding], judged: &Object, file: &Object) -> Vec<(usize, String)> {
    let is_secret = file.kind.is("", "Secret");
    if !findings.iter().any(|finding| is_secret || finding.field.contains('[')) {
        return Vec::new();
    }
    let (Ok(judged), Ok(file)) = (object::tree(&judged.json), object::tree(&file.json)) else { return Vec::new() };
    let mut versions = Versions::new(&judged, &file);
    let mut replaced = Vec::new();
    // usher's own findings are about the file.
    for (position, finding) in findings.iter_mut().enumerate().filter(|(_, it)| &*it.policy != "usher") {
        let steps = field::steps(&finding.field);
        let is_plain = match steps[..] {
            ["data"] => file.get("data").is_none(),
            ["data", key] => file["stringData"].get(key).is_some(),
            _ => false,
        };
        let found = versions.counterpart(&finding.field);
        let field = match is_secret && is_plain {
            true => finding.field.replacen("data", "stringData", 1),
            false if found.has_moved || found.steps.len() < steps.len() => field::join(&found.steps),
            false => continue,
        };
        replaced.push((position, std::mem::replace(&mut finding.field, field)));
    }
    replaced
}
