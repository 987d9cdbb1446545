//! JSONPath's `match()` and `search()`, on regex-lite. The ones that serde_json_path brings need
//! the full regex crate in every module, and compile the pattern again for each value.

use regex_lite::{Regex, RegexBuilder};
use serde_json_path::functions::{LogicalType, ValueType};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// Patterns can come from objects too, so the cache needs a bound.
const MAX_CACHED: usize = 32;

thread_local! {
    /// By pattern, and whether it must match the whole string. `None` for an invalid pattern.
    static COMPILED: RefCell<BTreeMap<(String, bool), Option<Regex>>> = const { RefCell::new(BTreeMap::new()) };
}

#[serde_json_path::function(name = "match")]
fn match_whole(text: ValueType, pattern: ValueType) -> LogicalType {
    test(&text, &pattern, true).unwrap_or_default().into()
}

#[serde_json_path::function]
fn search(text: ValueType, pattern: ValueType) -> LogicalType {
    test(&text, &pattern, false).unwrap_or_default().into()
}

/// `None` for an invalid pattern or an argument that is no string, which the RFC makes false.
fn test(text: &ValueType, pattern: &ValueType, whole: bool) -> Option<bool> {
    let (text, pattern) = (text.as_value()?.as_str()?, pattern.as_value()?.as_str()?);
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() > MAX_CACHED {
            compiled.clear();
        }
        let regex = compiled.entry((pattern.to_owned(), whole)).or_insert_with(|| compile(pattern, whole));
        Some(regex.as_ref()?.is_match(text))
    })
}

fn compile(pattern: &str, whole: bool) -> Option<Regex> {
    // In the RFC's dialect `.` matches neither line feed nor carriage return.
    let build = |pattern: &str| RegexBuilder::new(pattern).crlf(true).build().ok();
    let anywhere = build(pattern)?;
    if whole { build(&format!(r"\A(?:{pattern})\z")) } else { Some(anywhere) }
}

/// regex-lite lacks these, and a pattern that never matches would turn a check off in silence.
pub(crate) fn refuse_unicode_classes(query: &str) -> Result<(), &'static str> {
    if query.contains(r"\p{") || query.contains(r"\P{") {
        return Err(r"patterns cannot use \p{..} classes, list the characters instead");
    }
    Ok(())
}
