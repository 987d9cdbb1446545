//! Flux's substitution of `${NAME}` in what kustomize has built.

use crate::input::{Diagnostic, Inputs};
use crate::render::output;
use crate::render::tree::Loose;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

const DISABLED: &str = "kustomize.toolkit.fluxcd.io/substitute: disabled";

/// The API server takes no larger request, and many uses of a long value would otherwise fill the memory.
const MAX_GROWTH_BYTES: usize = 3 << 20;

const MAX_NESTING: usize = 16;

#[derive(Default)]
pub struct Variables {
    values: HashMap<String, String>,
    /// The Secrets and ConfigMaps whose variables are not known.
    lacking: Vec<String>,
}

/// What could not be substituted in one object.
#[derive(Default)]
struct Unknown {
    names: BTreeSet<String>,
    /// One stands for a whole value or key, so not even its type is known.
    hides_type: bool,
}

impl Variables {
    pub fn add(&mut self, values: &Value) {
        let value = |(name, value): (&String, &Value)| Some((name.clone(), value.scalar()?.replace('\n', "")));
        self.values.extend(values.members().filter_map(value));
    }

    pub fn lack(&mut self, source: String) {
        self.lacking.push(source);
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.lacking.is_empty()
    }

    /// The objects of a build. One with an unknown variable is named, and judged if the rest of it is certain.
    /// The list says of each object whether it can be judged.
    pub fn substitute(&self, built: &str) -> (Inputs, Vec<bool>) {
        let (mut text, mut line, mut doubts) = (String::new(), 1, HashMap::new());
        for document in built.split_inclusive("\n---\n") {
            let mut unknown = Unknown::default();
            let is_disabled = document.lines().any(|line| line.strip_prefix("    ") == Some(DISABLED));
            let document = if is_disabled { document.to_owned() } else { self.expand(document, &mut unknown, 0) };
            if !unknown.names.is_empty() {
                doubts.insert(line, unknown);
            }
            line += document.matches('\n').count();
            text += &document;
        }
        let mut inputs = output::parse(&text);
        let sources =
            if self.lacking.is_empty() { String::new() } else { format!(" (from {})", self.lacking.join(" or ")) };
        let can_be_judged = inputs.manifests.iter().map(|manifest| {
            let (object, line) = (&manifest.object, manifest.location.line);
            let Some(Unknown { names, hides_type }) = doubts.get(&line) else { return true };
            let is_judged = !hides_type && !object.name.to_string().contains("${");
            // What looks like a variable in a Secret may be a part of its value.
            let names = if object.kind.kind == "Secret" {
                "a variable".to_owned()
            } else {
                Vec::from_iter(names.clone()).join(", ")
            };
            let outcome = if is_judged { "only the rest of it was judged" } else { "it was not judged" };
            let message = format!(
                "{} {} uses {names}{sources}, which usher cannot fill in, so {outcome}",
                object.kind.kind, object.name
            );
            inputs.unchecked.push(Diagnostic { line: Some(line), ..Diagnostic::in_file("", message) });
            is_judged
        });
        let can_be_judged = can_be_judged.collect();
        (inputs, can_be_judged)
    }

    fn expand(&self, text: &str, unknown: &mut Unknown, depth: usize) -> String {
        let (mut out, mut rest) = (String::with_capacity(text.len()), text);
        while let Some((before, after)) = rest.split_once('$') {
            out += before;
            if let Some(after) = after.strip_prefix('$') {
                out.push('$');
                rest = after;
                continue;
            }
            let Some((expression, after)) = after.strip_prefix('{').and_then(closed) else {
                out.push('$');
                rest = after;
                continue;
            };
            let is_within_limits = out.len() < text.len() + MAX_GROWTH_BYTES && depth < MAX_NESTING;
            match is_within_limits.then(|| self.value(expression, unknown, depth)).flatten() {
                Some(value) => out += &value,
                None => {
                    unknown.names.insert(format!("${{{}}}", split(expression).0));
                    let starts_value = out.ends_with(": ") || out.ends_with("- ");
                    unknown.hides_type |= !is_within_limits || starts_value && after.starts_with('\n');
                    out += &format!("${{{expression}}}");
                }
            }
            rest = after;
        }
        out + rest
    }

    /// The forms are those of bash. Patterns with wildcards are not supported.
    fn value(&self, expression: &str, unknown: &mut Unknown, depth: usize) -> Option<String> {
        let (name, operation) = split(expression);
        let value = match self.values.get(name) {
            Some(value) => value.as_str(),
            None if self.lacking.is_empty() && !name.is_empty() => "",
            None => return None,
        };
        if let Some(default) = [":=", ":-", "="].iter().find_map(|it| operation.strip_prefix(it)) {
            return Some(if value.is_empty() { self.expand(default, unknown, depth + 1) } else { value.to_owned() });
        }
        let is_sign = |letter: char| "^,:#%/".contains(letter);
        let argument = operation.trim_start_matches(is_sign);
        let (from, to) = argument.split_once('/').unwrap_or((argument, ""));
        Some(match &operation[..operation.len() - argument.len()] {
            _ if argument.contains(['*', '?', '[', '$', '\\']) => return None,
            "" if argument.is_empty() => value.to_owned(),
            "^^" => value.to_uppercase(),
            ",," => value.to_lowercase(),
            "#" | "##" => value.strip_prefix(argument).unwrap_or(value).to_owned(),
            "%" | "%%" => value.strip_suffix(argument).unwrap_or(value).to_owned(),
            "/" if !from.is_empty() => value.replacen(from, to, 1),
            "//" if !from.is_empty() && value.len() * to.len() < MAX_GROWTH_BYTES => value.replace(from, to),
            ":" => {
                let (start, length) = argument.split_once(':').map_or((argument, None), |(a, b)| (a, Some(b)));
                let length = length.map_or(Some(usize::MAX), |it| it.parse().ok())?;
                value.chars().skip(start.parse().ok()?).take(length).collect()
            }
            _ => return None,
        })
    }
}

/// The text up to the brace that closes an expression, and the text after it.
fn closed(text: &str) -> Option<(&str, &str)> {
    /// Keeps text with many `${` and no `}` from being read once for each.
    const MAX_EXPRESSION_BYTES: usize = 1024;
    let mut open = 1;
    let end = text.bytes().take(MAX_EXPRESSION_BYTES).position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        open == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

fn split(expression: &str) -> (&str, &str) {
    expression
        .split_at(expression.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(expression.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_the_forms_that_flux_documents() {
        let mut variables = Variables::default();
        variables.add(&serde_json::json!({"a": "eu-west", "empty": ""}));
        for (text, expected) in [
            ("${a}.$a.$${a}", "eu-west.$a.${a}"),
            ("${none}|${none:=x}|${empty:-${a}}|${a:=x}", "|x|eu-west|eu-west"),
            ("${a:3}|${a:0:2}|${a/-/_}|${a^^}|${a%-west}|${a#eu-}", "west|eu|eu_west|EU-WEST|eu|west"),
            ("${a%%-*} ${", "${a%%-*} ${"),
        ] {
            assert_eq!(variables.expand(text, &mut Unknown::default(), 0), expected);
        }
    }
}
