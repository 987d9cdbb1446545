//! Values that a later step fills in: what sops has encrypted, and variables that are not substituted yet.

use super::admission::with_json;
use crate::input::sops;
use serde_json::Value;
use usher_apiserver::{ApiServer, Decoded, Reason, Refusal};
use usher_core::engine::{Finding, Severity};
use usher_core::object::{self, Json, Object, field};

/// Each costs one more reading of the object.
const MAX_LEFT_OUT: usize = 32;

pub struct Readable {
    /// The file's object without the values that were left out.
    pub json: Json,
    pub decoded: Decoded,
    pub left_out: Vec<Refusal>,
}

pub fn is_placeholder(refusal: &Refusal) -> bool {
    matches!(refusal.reason, Reason::Encrypted | Reason::Unsubstituted)
}

/// Receives a new object without the placeholders that do not fit their fields, so that the rest can be judged.
pub fn receive(server: &ApiServer, file: &Object) -> Result<Readable, Refusal> {
    let (mut json, mut left_out) = (file.json.clone(), Vec::new());
    let mut decoded = server.receive(file, None);
    loop {
        match decoded {
            Ok(decoded) => return Ok(Readable { json, decoded, left_out }),
            Err(refusal) if is_placeholder(&refusal) && left_out.len() < MAX_LEFT_OUT => {
                let Some(rest) = without(&json, &refusal.field) else { return Err(refusal) };
                decoded = server.receive(&with_json(file, rest.clone()), None);
                json = rest;
                left_out.push(refusal);
            }
            Err(refusal) => return Err(refusal),
        }
    }
}

fn without(json: &str, field: &str) -> Option<Json> {
    let mut tree = object::tree(json).ok()?;
    *find(&mut tree, field)? = Value::Null;
    Some(tree.to_string().into())
}

fn find<'a>(tree: &'a mut Value, field: &str) -> Option<&'a mut Value> {
    field::steps(field).into_iter().try_fold(tree, |value, step| match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => value.get_mut(step),
    })
}

/// Turns the errors that may rest on an unknown value into warnings. The object is listed as unchecked instead.
pub fn excuse(findings: &mut [Finding], left_out: &[Refusal], judged: &Object, file: &Object) {
    let is_denial = |finding: &Finding| {
        finding.severity == Severity::Error && finding.failure.is_none() && &*finding.policy != "apiserver"
    };
    if !findings.iter().any(is_denial) {
        return;
    }
    let mut encrypted = sops::holds_ciphertext(&file.json).then(|| object::tree(&judged.json).ok()).flatten();
    for finding in findings.iter_mut().filter(|finding| is_denial(finding)) {
        let steps = field::steps(&finding.field);
        let overlaps = |unknown: &Refusal| field::steps(&unknown.field).iter().zip(&steps).all(|(a, b)| a == b);
        let value = encrypted.as_mut().filter(|_| !steps.is_empty()).and_then(|tree| find(tree, &finding.field));
        if left_out.iter().any(overlaps) || value.is_some_and(|value| sops::holds_ciphertext(&value.to_string())) {
            finding.severity = Severity::Warning;
            finding.message += " (this may rest on a value that is encrypted or not substituted yet)";
        }
    }
}
