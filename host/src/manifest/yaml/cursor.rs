//! The lines and scalars of the quick YAML reader. As there, `None` declines the document.

use crate::manifest::piece::line_end;
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Block,
    Brackets,
}

pub struct Token<'a> {
    pub text: Cow<'a, str>,
    pub is_plain: bool,
    pub written: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    pub at: usize,
    line_start: usize,
}

impl<'a> Cursor<'a> {
    /// Declines tabs, control characters and unusual line breaks, so that nothing below has to know of them.
    pub fn new(text: &'a str) -> Option<Self> {
        // Without an early exit, the compiler tests many bytes at once.
        let is_simple = text.bytes().fold(true, |all, byte| all & (matches!(byte, b' '..=b'~') | (byte == b'\n')));
        let is_ordinary = |(at, character): (usize, char)| match character {
            '\r' => text[at..].starts_with("\r\n"),
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}' => false,
            other => other == '\n' || !other.is_control(),
        };
        (is_simple || text.char_indices().all(is_ordinary)).then_some(Self { text, at: 0, line_start: 0 })
    }

    /// The end of the text reads as the end of a line.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn is_blank(&self, at: usize) -> bool {
        self.byte(at) <= b' '
    }

    fn is_at_line_end(&self) -> bool {
        self.peek() < b' '
    }

    pub fn is_at_dash(&self) -> bool {
        self.peek() == b'-' && self.is_blank(self.at + 1)
    }

    pub fn is_at_colon(&self) -> bool {
        self.peek() == b':' && self.is_blank(self.at + 1)
    }

    pub fn skip_spaces(&mut self) {
        self.at += self.text.bytes().skip(self.at).take_while(|&byte| byte == b' ').count();
    }

    /// Steps over `byte`, if it is next, and the spaces around it.
    pub fn take(&mut self, byte: u8) -> bool {
        self.skip_spaces();
        let is_next = self.peek() == byte;
        self.at += usize::from(is_next);
        self.skip_spaces();
        is_next
    }

    /// Moves to what follows the indentation of the next line.
    fn next_line(&mut self) {
        self.at = if self.peek() == b'\n' { self.text.len().min(self.at + 1) } else { line_end(self.text, self.at) };
        self.line_start = self.at;
        self.skip_spaces();
    }

    /// Skips spaces and, if at most a comment follows them, the rest of the line.
    pub fn finish_line(&mut self) -> Option<()> {
        self.skip_spaces();
        (self.is_at_line_end() || self.peek() == b'#').then(|| self.next_line())
    }

    /// False at the end of the text.
    pub fn skip_to_content(&mut self) -> bool {
        while self.at < self.text.len() && self.finish_line().is_some() {}
        self.at < self.text.len()
    }

    /// A scalar, as far as it is on this line.
    pub fn scalar(&mut self, context: Context) -> Option<Token<'a>> {
        let start = self.at;
        let (text, is_plain) = match self.peek() {
            b'"' => (self.double_quoted()?, false),
            b'\'' => (self.single_quoted()?, false),
            b'-' | b'.' if self.column() == 0 || self.is_at_dash() => return None,
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' => return None,
            b'%' | b'@' | b'`' | ..=b' ' => return None,
            _ => {
                let text = self.plain(context);
                return Some(Token { text: text.into(), is_plain: true, written: start..start + text.len() });
            }
        };
        Some(Token { text, is_plain, written: start..self.at })
    }

    fn plain(&mut self, context: Context) -> &'a str {
        let start = self.at;
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += rest.iter().position(|&byte| MAY_END_PLAIN[usize::from(byte)]).unwrap_or(rest.len());
            match self.peek() {
                b'\n' | b'\r' => break,
                b'#' if self.is_blank(self.at - 1) => break,
                _ if context == Context::Brackets || self.is_at_colon() => break,
                _ => self.at += 1,
            }
        }
        self.text[start..self.at].trim_ascii_end()
    }

    /// Adds the lines that continue a plain scalar: those indented beyond its parent.
    pub fn continue_plain(&mut self, token: &mut Token, parent_column: usize) -> Option<()> {
        while self.is_at_line_end() {
            let mut next = *self;
            next.next_line();
            if next.column() <= parent_column || next.is_at_line_end() || next.peek() == b'#' {
                break;
            }
            *self = next;
            let (start, more) = (self.at, self.plain(Context::Block));
            token.text.to_mut().extend([" ", more]);
            token.written.end = start + more.len();
        }
        (!self.is_at_colon()).then_some(())
    }

    fn single_quoted(&mut self) -> Option<Cow<'a, str>> {
        let start = self.at + 1;
        while self.peek() == b'\'' {
            self.at += 1 + memchr::memchr2(b'\'', b'\n', &self.text.as_bytes()[self.at + 1..])?;
            (self.peek() == b'\'').then(|| self.at += 1)?;
        }
        let text = &self.text[start..self.at - 1];
        Some(if text.contains('\'') { text.replace("''", "'").into() } else { text.into() })
    }

    fn double_quoted(&mut self) -> Option<Cow<'a, str>> {
        let mut unescaped = String::new();
        loop {
            let start = self.at + 1;
            self.at = start + memchr::memchr3(b'"', b'\\', b'\n', &self.text.as_bytes()[start..])?;
            let run = &self.text[start..self.at];
            if self.peek() == b'"' {
                self.at += 1;
                return Some(if unescaped.is_empty() { run.into() } else { (unescaped + run).into() });
            }
            let escaped = match [self.peek(), self.byte(self.at + 1)] {
                [b'\\', b'n'] => "\n",
                [b'\\', b't'] => "\t",
                [b'\\', b'"'] => "\"",
                [b'\\', b'\\'] => "\\",
                _ => return None,
            };
            unescaped.extend([run, escaped]);
            self.at += 1;
        }
    }

    /// A `|` or `|-` scalar whose first line is not blank. Ends on the line after it.
    pub fn literal(&mut self, parent_column: usize) -> Option<Token<'a>> {
        let keeps_newline = self.byte(self.at + 1) != b'-';
        self.at += if keeps_newline { 1 } else { 2 };
        self.finish_line()?;
        let (indent, mut written) = (self.column(), self.at..self.at);
        (indent > parent_column && !self.is_at_line_end()).then_some(())?;
        let mut text = String::new();
        let mut content_end = 0;
        while self.line_start < self.text.len() && (self.column() >= indent || self.is_at_line_end()) {
            let start = self.at.min(self.line_start + indent);
            self.next_line();
            let line = self.text[start..self.line_start].trim_end_matches(['\r', '\n']);
            text.extend([line, "\n"]);
            if !line.is_empty() {
                (content_end, written.end) = (text.len(), self.line_start);
            }
        }
        text.truncate(content_end - usize::from(!keeps_newline));
        Some(Token { text: text.into(), is_plain: false, written })
    }
}

const MAY_END_PLAIN: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\n\r:#,?[]{}".as_slice());
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
};
