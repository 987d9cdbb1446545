//! `matches()`, `find()` and `findAll()`.

use super::cost::{size, tenth};
use super::operators::unsupported;
use super::strings::at_most;
use super::{Function, re2};
use crate::Value::{self, Bool, Int, String as Text};
use crate::error::{Error, Result};
use crate::eval::Context;
use regex::{Regex, RegexBuilder};

const MAX_REMEMBERED: usize = 16;

/// These are for patterns that are computed. The compiler turns a call with a literal one into a node of its own.
pub(super) const FUNCTIONS: &[Function] = &[
    function!("matches", "(string, string) -> bool | string.(string) -> bool", Own, |cx|
        [text @ Text(_), Text(pattern)] => Search::Matches.compile_and_run(cx, pattern, text, None)?,
        [text, _] => return Err(unsupported("matches", text.as_str().is_some())),
    ),
    function!("find", "string.(string) -> string", Own, |cx|
        [text @ Text(_), Text(pattern)] => Search::Find.compile_and_run(cx, pattern, text, None)?,
    ),
    function!("findAll", "string.(string) -> list<string> | string.(string, int) -> list<string>", Own, |cx|
        [text @ Text(_), Text(pattern)] => Search::FindAll.compile_and_run(cx, pattern, text, None)?,
        [text @ Text(_), Text(pattern), limit @ Int(_)] => Search::FindAll.compile_and_run(cx, pattern, text, Some(limit))?,
    ),
];

pub(crate) struct Pattern {
    regex: Regex,
    /// Of its source, in characters.
    length: usize,
    weight: usize,
}

impl Pattern {
    /// Of one pattern, and of all literal ones in an expression.
    pub const MAX_WEIGHT: usize = 200_000;

    pub fn new(source: &str) -> Result<Self, String> {
        let (translation, weight) =
            re2::translate(source).map_err(|reason| format!("error parsing regexp: {reason}"))?;
        let too_large = || "error parsing regexp: expression too large".to_owned();
        if weight > Self::MAX_WEIGHT {
            return Err(too_large());
        }
        let regex = RegexBuilder::new(&translation).size_limit(32 << 20).dfa_size_limit(256 << 10).build();
        Ok(Self { regex: regex.map_err(|_| too_large())?, length: source.chars().count(), weight })
    }

    /// About the number of its states.
    pub fn weight(&self) -> usize {
        self.weight
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    Matches,
    Find,
    FindAll,
}

impl Search {
    pub fn named(name: &str) -> Option<Self> {
        let all = [("matches", Self::Matches), ("find", Self::Find), ("findAll", Self::FindAll)];
        all.into_iter().find_map(|(known, search)| (known == name).then_some(search))
    }

    pub fn run<'a>(
        self,
        cx: &mut Context<'a>,
        pattern: &Pattern,
        text: Value<'a>,
        limit: Option<Value>,
    ) -> Result<Value<'a>> {
        cx.meter.charge(tenth(1 + size(text)) * pattern.length.div_ceil(4) as u64)?;
        let (Text(text), Int(limit)) = (text, limit.unwrap_or(Int(-1))) else { return Err(Error::no_such_overload()) };
        // Usually a byte takes one step, but it may take one for each state.
        cx.meter.work(50 + text.len() as u64 * (1 + pattern.weight as u64 / 4))?;
        match self {
            Self::Matches => Ok(Bool(pattern.regex.is_match(text))),
            Self::Find => Ok(Text(pattern.regex.find(text).map_or("", |found| found.as_str()))),
            Self::FindAll => {
                let mut all = Vec::new();
                for found in pattern.regex.find_iter(text).take(at_most(limit)) {
                    // Each search may read to the end of the text.
                    cx.meter.scan(50 + (text.len() - found.end()) / 2)?;
                    all.push(Text(found.as_str()));
                }
                cx.list(all)
            }
        }
    }

    fn compile_and_run<'a>(
        self,
        cx: &mut Context<'a>,
        source: &'a str,
        text: Value<'a>,
        limit: Option<Value>,
    ) -> Result<Value<'a>> {
        let pattern = match cx.patterns.iter().position(|(known, _)| *known == source) {
            Some(at) => cx.patterns.remove(at).1,
            None => {
                cx.meter.work(20_000 + 200 * source.len() as u64)?;
                let prefix = if self == Self::Matches { "" } else { "Illegal regex: " };
                let pattern = Pattern::new(source)
                    .map_err(|why| Error::quoting("error parsing regexp", [prefix, &why].concat()))?;
                cx.meter.work(1000 * pattern.weight as u64)?;
                pattern
            }
        };
        let result = self.run(cx, &pattern, text, limit);
        cx.patterns.truncate(MAX_REMEMBERED);
        cx.patterns.insert(0, (source, pattern));
        result
    }
}
