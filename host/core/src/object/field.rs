//! Reads and writes the field notation of findings, as in `spec.rules[1].labels[app.kubernetes.io/name]`.

/// The steps of a field. Each is a map key or, in a list, a position: only the object can tell which.
pub fn steps(field: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    let mut rest = field;
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('[') {
            Some(inner) => {
                // A name may hold brackets itself, so the closing one is the first that ends a step.
                let ends_step = |at: &usize| matches!(inner.as_bytes().get(at + 1), None | Some(b'.' | b'['));
                let close = inner.match_indices(']').map(|(at, _)| at).find(ends_step);
                close.map_or((inner, ""), |at| (&inner[..at], &inner[at + 1..]))
            }
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        steps.push(step);
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    steps
}

/// The value at a field.
pub fn get<'a>(object: &'a serde_json::Value, field: &str) -> Option<&'a serde_json::Value> {
    steps(field)
        .into_iter()
        .try_fold(object, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)))
}

/// A step of which the object has told what it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Position(usize),
}

impl Step {
    /// As [`steps`] gives it.
    pub fn text(&self) -> String {
        match self {
            Self::Key(key) => key.clone(),
            Self::Position(position) => position.to_string(),
        }
    }
}

pub fn join(steps: &[Step]) -> String {
    let is_plain =
        |key: &str| !key.is_empty() && key.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    steps.iter().fold(String::new(), |field, step| match step {
        Step::Key(key) if is_plain(key) && field.is_empty() => key.clone(),
        Step::Key(key) if is_plain(key) => field + "." + key,
        _ => field + "[" + &step.text() + "]",
    })
}

#[cfg(test)]
mod tests {
    use super::steps;

    #[test]
    fn splits_names_positions_and_bracketed_names() {
        assert_eq!(steps("spec.rules[1].host"), ["spec", "rules", "1", "host"]);
        assert_eq!(steps("metadata.labels[a.io/b].c"), ["metadata", "labels", "a.io/b", "c"]);
        assert_eq!(steps("data[x[0]y][]"), ["data", "x[0]y", ""]);
        assert_eq!(steps("a[unclosed"), ["a", "unclosed"]);
        assert!(steps("").is_empty());
    }
}
