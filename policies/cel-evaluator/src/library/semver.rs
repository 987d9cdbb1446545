//! Semantic versions, with the messages of the Go library that Kubernetes uses.

use super::Function;
use crate::Value::{self, Bool, Int, String as Text};
use crate::error::{Error, Result};
use crate::eval::Context;
use crate::value::text::quoted;
use std::cmp::Ordering;

pub(super) const FUNCTIONS: &[Function] = &[
    function!("semver", "(string) -> Semver | (string, bool) -> Semver", Text, |cx|
        [Text(text)] => read(cx, text, false)??,
        [Text(text), Bool(is_loose)] => read(cx, text, is_loose)??,
    ),
    function!("isSemver", "(string) -> bool | (string, bool) -> bool", Text, |cx|
        [Text(text)] => Bool(read(cx, text, false)?.is_ok()),
        [Text(text), Bool(is_loose)] => Bool(read(cx, text, is_loose)?.is_ok()),
    ),
    function!("major", "Semver.() -> int", Unit, |_| [Value::Semver(it)] => Int(it.numbers[0] as i64)),
    function!("minor", "Semver.() -> int", Unit, |_| [Value::Semver(it)] => Int(it.numbers[1] as i64)),
    function!("patch", "Semver.() -> int", Unit, |_| [Value::Semver(it)] => Int(it.numbers[2] as i64)),
];

/// Build metadata never counts, so it is not kept.
#[derive(Debug, Clone, Copy)]
pub struct Semver<'a> {
    numbers: [u64; 3],
    prerelease: Option<&'a str>,
}

/// The outer error is the meter's.
fn read<'a>(cx: &mut Context<'a>, text: &'a str, is_loose: bool) -> Result<Result<Value<'a>>> {
    let version = match is_loose.then(|| normalize(text)) {
        None => Semver::parse(text),
        Some(Some(text)) => Semver::parse(cx.str(&text)?),
        Some(None) => Err("short version cannot contain PreRelease/Build meta data".to_owned()),
    };
    Ok(version
        .map(|it| Value::Semver(cx.arena.alloc(it)))
        .map_err(|why| Error::quoting("invalid semantic version", why)))
}

/// `v1.02` becomes `1.2.0`.
fn normalize(text: &str) -> Option<String> {
    let trim = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|letter: char| letter.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(trim).collect();
    if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".to_owned());
    Some(parts.join("."))
}

fn is_numeric(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn check_word(word: &str, if_empty: &str, name: &str) -> Result<(), String> {
    match word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        _ if word.is_empty() => Err(if_empty.to_owned()),
        true => Ok(()),
        false => Err(format!("Invalid character(s) found in {name} {}", quoted(word))),
    }
}

fn number(digits: &str, name: &str) -> Result<u64, String> {
    let reason = match digits.parse() {
        _ if !is_numeric(digits) => format!("Invalid character(s) found in {} {}", name.to_lowercase(), quoted(digits)),
        _ if digits.len() > 1 && digits.starts_with('0') => {
            format!("{name} must not contain leading zeroes \"{digits}\"")
        }
        Ok(number) => return Ok(number),
        Err(_) if digits.is_empty() => "strconv.ParseUint: parsing \"\": invalid syntax".to_owned(),
        Err(_) => format!("strconv.ParseUint: parsing \"{digits}\": value out of range"),
    };
    Err(reason)
}

impl<'a> Semver<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(
                if text.is_empty() { "Version string empty" } else { "No Major.Minor.Patch elements found" }.into()
            );
        };
        let cut = |text: &'a str, at| text.split_once(at).map_or((text, None), |(head, tail)| (head, Some(tail)));
        let (rest, build) = cut(rest, '+');
        let (patch, prerelease) = cut(rest, '-');
        let numbers = [number(major, "Major number")?, number(minor, "Minor number")?, number(patch, "Patch number")?];
        for word in prerelease.into_iter().flat_map(|words| words.split('.')) {
            check_word(word, "Prerelease is empty", "prerelease")?;
            is_numeric(word).then(|| number(word, "Numeric PreRelease version")).transpose()?;
        }
        for word in build.into_iter().flat_map(|words| words.split('.')) {
            check_word(word, "Build meta data is empty", "build meta data")?;
        }
        Ok(Self { numbers, prerelease })
    }

    pub(crate) fn len(&self) -> usize {
        self.prerelease.map_or(0, str::len)
    }

    /// A prerelease comes before its release, and a number before a word.
    pub(crate) fn compare(&self, other: &Semver) -> Ordering {
        fn words(text: &str) -> impl Iterator<Item = Result<u64, &str>> {
            text.split('.').map(|word| word.parse().map_err(|_| word))
        }
        self.numbers.cmp(&other.numbers).then_with(|| match (self.prerelease, other.prerelease) {
            (Some(left), Some(right)) => words(left).cmp(words(right)),
            (left, right) => left.is_none().cmp(&right.is_none()),
        })
    }
}
