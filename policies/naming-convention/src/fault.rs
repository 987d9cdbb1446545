//! What can be wrong with a name, and how it is said.

use crate::settings::Phrase;
use std::fmt;

pub enum Fault<'a> {
    NoPrefix(&'a Phrase),
    NoComponent(&'a [Phrase]),
    ForbiddenWord(&'a str),
    HasType(String),
    NoType,
    Repeats(String),
    TooLong { length: usize, limit: u32 },
    NoMatch(&'a str),
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPrefix(prefix) => write!(f, "must start with \"{}-\"", prefix.text),
            Self::NoComponent(components) => {
                let names: Vec<&str> = components.iter().map(|component| component.text.as_str()).collect();
                write!(f, "must name a component: {}", names.join(", "))
            }
            Self::ForbiddenWord(word) => write!(f, "must not contain the word \"{word}\""),
            Self::HasType(run) => write!(f, "must not contain its resource type \"{run}\""),
            Self::NoType => f.write_str("must give its resource type before any details"),
            Self::Repeats(run) => write!(f, "repeats \"{run}\""),
            Self::TooLong { length, limit } => write!(f, "is {length} characters long, the limit is {limit}"),
            Self::NoMatch(pattern) => write!(f, "must match {pattern}"),
        }
    }
}
