//! Places in an object, in the notation of usher's findings: `metadata.labels[app.kubernetes.io/name]`.

use usher_cel::{Path, Step};

/// The field that a path leads to.
pub fn field_of(Path(steps): &Path) -> String {
    let mut field = String::new();
    for step in steps {
        match step {
            Step::Key(name) if is_plain(name) => field.extend([if field.is_empty() { "" } else { "." }, name]),
            Step::Key(name) => field.extend(["[", name, "]"]),
            Step::Index(position) => field += &format!("[{position}]"),
        }
    }
    field
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Takes the notation of findings, and that of `fieldPath` in a CustomResourceDefinition: `.metadata.labels['a.b']`.
pub fn parse_field_path(text: &str) -> Result<String, String> {
    let malformed = || format!("{text:?} is not a path to one field, such as spec.containers[0].image");
    let (mut rest, mut steps) = (text.strip_prefix("object.").unwrap_or(text), Vec::new());
    while !rest.is_empty() {
        if let Some(inner) = rest.strip_prefix('[') {
            let (name, after) =
                inner.split_once(']').filter(|(name, _)| !matches!(*name, "" | "*")).ok_or_else(malformed)?;
            steps.push(name.parse().map_or_else(|_| Step::Key(name.trim_matches(['\'', '"']).to_owned()), Step::Index));
            rest = after;
        } else {
            let inner = rest.strip_prefix('.').or(steps.is_empty().then_some(rest)).ok_or_else(malformed)?;
            let (name, after) = inner.split_at(inner.find(['.', '[']).unwrap_or(inner.len()));
            steps.push(is_plain(name).then(|| Step::Key(name.to_owned())).ok_or_else(malformed)?);
            rest = after;
        }
    }
    Ok(field_of(&Path(steps)))
}

#[cfg(test)]
mod tests {
    use super::parse_field_path;

    #[test]
    fn takes_both_notations_and_nothing_else() {
        for written in ["metadata.labels[a.b/c]", ".metadata.labels['a.b/c']", "object.metadata[\"labels\"][a.b/c]"] {
            assert_eq!(parse_field_path(written).as_deref(), Ok("metadata.labels[a.b/c]"));
        }
        assert_eq!(parse_field_path("spec.ports[0].port").as_deref(), Ok("spec.ports[0].port"));
        for written in ["$.spec", "spec..a", "spec.ports[*]", "a[0", "a[0]b", "/spec/a", "a."] {
            assert!(parse_field_path(written).is_err(), "{written}");
        }
    }
}
