//! Why an expression is refused, or has no value.

use std::borrow::Cow;
use std::fmt;

/// A mistake that shows without any input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompileError {
    pub message: String,
    /// Within the expression, from 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

impl CompileError {
    pub(crate) fn at(source: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = &source[..source.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
        Self { message: message.into(), line: before.matches('\n').count() + 1, column }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for CompileError {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    NoSuchKey,
    /// Nothing absorbs it.
    CostLimit,
    /// The answer cannot be known here. Nothing absorbs it.
    Unknown,
    Other,
}

/// It displays as Kubernetes' text, which may quote the inputs. [`Self::redacted`] does not.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: Cow<'static, str>,
    redacted: Option<Cow<'static, str>>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that `|| true` absorbs.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Other, message.into().into(), None)
    }

    /// An error that ends the evaluation, so that what was not checked cannot pass.
    pub fn unknown(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Unknown, message.into().into(), None)
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text without any value from the inputs, which may be a Secret's.
    pub fn redacted(&self) -> &str {
        self.0.redacted.as_ref().unwrap_or(&self.0.message)
    }

    #[cold]
    fn of(kind: ErrorKind, message: Cow<'static, str>, redacted: Option<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { kind, message, redacted }))
    }

    pub(crate) fn fixed(message: &'static str) -> Self {
        Self::of(ErrorKind::Other, message.into(), None)
    }

    /// For a `message` that holds a value.
    pub(crate) fn quoting(redacted: &'static str, message: String) -> Self {
        Self::of(ErrorKind::Other, message.into(), Some(redacted.into()))
    }

    pub(crate) fn no_such_key(key: &str, is_literal: bool) -> Self {
        let redacted = (!is_literal).then_some("no such key".into());
        Self::of(ErrorKind::NoSuchKey, ["no such key: ", key].concat().into(), redacted)
    }

    pub(crate) fn no_such_overload() -> Self {
        Self::fixed("no such overload")
    }

    /// A function has no overload for its arguments. Its caller knows the name, and words the message.
    pub(crate) fn unfit() -> Self {
        Self::fixed("")
    }

    pub(crate) fn is_unfit(&self) -> bool {
        self.0.message.is_empty()
    }

    pub(crate) fn limit(message: &'static str) -> Self {
        Self::of(ErrorKind::CostLimit, message.into(), None)
    }

    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.kind(), ErrorKind::CostLimit | ErrorKind::Unknown)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.message.len()
    }

    pub(crate) fn after(&self, prefix: &str) -> Self {
        let prefixed = |text: &str| Cow::from([prefix, text].concat());
        Self::of(self.kind(), prefixed(&self.0.message), self.0.redacted.as_deref().map(prefixed))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
