//! Reads the YAML that most manifests are written in: block collections, unquoted and literal
//! scalars, and quoted scalars and brackets that fit on one line.
//!
//! `None` always means "ask the full parser", never "invalid".

use super::cursor::{Context, Cursor, Token};
use crate::manifest::builder::{Builder, NO_ANCHOR};
use crate::manifest::scalar::{self, Scalar};
use crate::manifest::tape::{Tape, Value};

/// Brackets are read by recursion.
const MAX_BRACKETS: usize = 32;

/// YAML wants the colon within 1024 characters of the start of a key.
const MAX_KEY_BYTES: usize = 1000;

/// A collection that is written by indentation.
#[derive(Clone, Copy, PartialEq)]
struct Block {
    column: usize,
    is_mapping: bool,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    offset: usize,
    builder: Builder,
    blocks: Vec<Block>,
    /// The end of a `key:` or `-` whose value is not on its line.
    awaited: Option<usize>,
}

pub fn parse(text: &str, offset: usize) -> Option<Tape> {
    let cursor = Cursor::new(text)?;
    let mut parser = Parser { cursor, offset, builder: Builder::new(text.len()), blocks: Vec::new(), awaited: None };
    while parser.cursor.skip_to_content() {
        parser.enter(Block { column: parser.cursor.column(), is_mapping: !parser.cursor.is_at_dash() })?;
        parser.line()?;
    }
    parser.leave_value_out()?;
    while parser.blocks.pop().is_some() {
        parser.builder.close().ok()?;
    }
    Some(parser.builder.finish())
}

impl Parser<'_> {
    /// Opens or closes collections until `block`, which the line belongs to, is the innermost.
    fn enter(&mut self, block: Block) -> Option<()> {
        let Some(&parent) = self.blocks.last() else { return self.open(block, self.cursor.at) };
        // A sequence may stand in the column of its key.
        let is_inside =
            |outer: Block, inner: Block| (outer.column, !outer.is_mapping) < (inner.column, !inner.is_mapping);
        if self.awaited.is_some() && is_inside(parent, block) {
            self.awaited = None;
            return self.open(block, self.cursor.at);
        }
        self.leave_value_out()?;
        while self.blocks.pop_if(|open| is_inside(block, *open)).is_some() {
            self.builder.close().ok()?;
        }
        (*self.blocks.last()? == block).then_some(())
    }

    fn open(&mut self, block: Block, at: usize) -> Option<()> {
        self.blocks.push(block);
        self.builder.open(block.is_mapping, NO_ANCHOR, self.offset + at).ok()
    }

    fn leave_value_out(&mut self) -> Option<()> {
        let Some(at) = self.awaited.take().map(|at| self.offset + at) else { return Some(()) };
        self.builder.scalar(Scalar::Other(Value::Null), NO_ANCHOR, at..at).ok()
    }

    /// Any number of dashes, then at most one key, then at most one value.
    fn line(&mut self) -> Option<()> {
        let mut is_item = false;
        while self.cursor.is_at_dash() {
            if is_item {
                self.open(Block { column: self.cursor.column(), is_mapping: false }, self.cursor.at)?;
            }
            is_item = true;
            if self.ends_after_indicator() {
                return Some(());
            }
        }
        if is_item && matches!(self.cursor.peek(), b'[' | b'{' | b'|') {
            return self.value();
        }
        let column = self.cursor.column();
        let token = self.cursor.scalar(Context::Block)?;
        if !self.cursor.is_at_colon() {
            return if is_item { self.scalar_value(token) } else { None };
        }
        if is_item {
            self.open(Block { column, is_mapping: true }, token.written.start)?;
        }
        self.key(&token)?;
        if self.ends_after_indicator() { Some(()) } else { self.value() }
    }

    /// Steps over a dash or a colon.
    fn ends_after_indicator(&mut self) -> bool {
        self.cursor.at += 1;
        let after = self.cursor.at;
        self.awaited = self.cursor.finish_line().map(|()| after);
        self.awaited.is_some()
    }

    fn value(&mut self) -> Option<()> {
        match self.cursor.peek() {
            b'[' | b'{' => self.bracketed(0).and_then(|()| self.cursor.finish_line()),
            b'|' => {
                let token = self.cursor.literal(self.blocks.last()?.column)?;
                self.push(&token)
            }
            _ => {
                let token = self.cursor.scalar(Context::Block)?;
                self.scalar_value(token)
            }
        }
    }

    fn scalar_value(&mut self, mut token: Token) -> Option<()> {
        if token.is_plain {
            self.cursor.continue_plain(&mut token, self.blocks.last()?.column)?;
        }
        self.cursor.finish_line()?;
        self.push(&token)
    }

    /// A scalar, or brackets with all that is in them.
    fn bracketed(&mut self, depth: usize) -> Option<()> {
        let (is_mapping, closer) = match self.cursor.peek() {
            _ if depth == MAX_BRACKETS => return None,
            b'{' => (true, b'}'),
            b'[' => (false, b']'),
            _ => return self.cursor.scalar(Context::Brackets).and_then(|token| self.push(&token)),
        };
        self.builder.open(is_mapping, NO_ANCHOR, self.offset + self.cursor.at).ok()?;
        self.cursor.at += 1;
        while !self.cursor.take(closer) {
            if is_mapping {
                let key = self.cursor.scalar(Context::Brackets).filter(|_| self.cursor.is_at_colon())?;
                self.key(&key)?;
                self.cursor.at += 1;
                self.cursor.skip_spaces();
            }
            self.bracketed(depth + 1)?;
            (self.cursor.take(b',') || self.cursor.peek() == closer).then_some(())?;
        }
        self.builder.close().ok()
    }

    fn key(&mut self, token: &Token) -> Option<()> {
        if self.cursor.at - token.written.start > MAX_KEY_BYTES { None } else { self.push(token) }
    }

    fn push(&mut self, token: &Token) -> Option<()> {
        let scalar = if token.is_plain { scalar::resolve(&token.text) } else { Scalar::Text(&token.text) };
        self.builder.scalar(scalar, NO_ANCHOR, self.offset + token.written.start..self.offset + token.written.end).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    /// Declining is always correct, so only this test would notice the quick reader falling out of use.
    #[test]
    fn takes_what_manifests_usually_hold() {
        for text in [
            "# note\na:\n- b: 1 # note\n  c:\n    - - d\n\ne: {}\n",
            "a: [\"b\\n\", 'c''d', {e: f}, -]\r\nurl: http://x/#y\r\n",
            "a: |\n  one\n\n  two\nb: folded\n  by kubectl\nc: crème",
        ] {
            assert!(parse(text, 0).is_some(), "{text}");
        }
    }
}
