//! JSON text to values, in one pass and without recursion. A string without escapes is borrowed.
//!
//! This is most of the time that a policy takes, which is why it is not serde's.

use super::{Map, Value};
use crate::{Arena, Error};

impl<'a> Value<'a> {
    /// As in Kubernetes, a number is an `int` if it is written as one and fits, and otherwise a `double`.
    pub fn from_json(arena: &'a Arena, text: &'a str) -> Result<Self, Error> {
        let mut reader = Reader { arena, text, at: 0 };
        let value = reader.document().filter(|_| reader.token().is_none());
        value.ok_or_else(|| Error::unknown(format!("the input is not JSON, near byte {}", reader.at)))
    }
}

struct Reader<'a> {
    arena: &'a Arena,
    text: &'a str,
    at: usize,
}

/// A list or map that is not closed yet.
#[derive(Clone, Copy)]
struct Open<'a> {
    /// Its own key in its parent.
    key: &'a str,
    /// Where its members start among the pending ones.
    first: usize,
    closer: u8,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Option<Value<'a>> {
        let mut pending: Vec<(&str, Value)> = Vec::with_capacity(48);
        let mut outer: Vec<Open> = Vec::with_capacity(12);
        let mut open = Open { key: "", first: 0, closer: 0 };
        loop {
            let mut key = "";
            if open.closer == b'}' {
                self.expect(b'"')?;
                key = self.string()?;
                self.expect(b':')?;
            }
            let mut value = match self.token()? {
                b'"' => Value::String(self.string()?),
                opener @ (b'{' | b'[') => {
                    let (inner, closer) = (self.at, opener + 2);
                    if self.token()? != closer {
                        self.at = inner;
                        outer.push(std::mem::replace(&mut open, Open { key, first: pending.len(), closer }));
                        continue;
                    }
                    self.empty(closer)
                }
                first => self.scalar(first)?,
            };
            loop {
                if open.closer == 0 {
                    return Some(value);
                }
                pending.push((key, value));
                match self.token()? {
                    b',' => break,
                    closer if closer == open.closer => value = self.close(closer, &pending[open.first..]),
                    _ => return None,
                }
                pending.truncate(open.first);
                key = open.key;
                open = outer.pop()?;
            }
        }
    }

    #[inline]
    fn close(&self, closer: u8, members: &[(&'a str, Value<'a>)]) -> Value<'a> {
        if closer == b']' {
            return Value::List(self.arena.alloc_slice_fill_iter(members.iter().map(|member| member.1)));
        }
        let entries = members.iter().map(|(key, value)| (Value::String(key), *value));
        Value::Map(Map::from_entries(self.arena.alloc_slice_fill_iter(entries)))
    }

    /// Blame tells containers apart by their addresses, so an empty one needs one of its own.
    fn empty(&self, closer: u8) -> Value<'a> {
        let room = self.arena.alloc([(Value::Null, Value::Null)]);
        if closer == b']' {
            Value::List(&std::slice::from_ref(&room[0].0)[..0])
        } else {
            Value::Map(Map::from_entries(&mut room[..0]))
        }
    }

    /// Takes the next byte that is not white space.
    #[inline(always)]
    fn token(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            self.at += 1;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\t' | b'\r') {
                return Some(byte);
            }
        }
    }

    #[inline(always)]
    fn expect(&mut self, wanted: u8) -> Option<()> {
        (self.token()? == wanted).then_some(())
    }

    /// After its opening quote.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let start = self.at;
        let (end, is_quote) = find_quote_or_escape(self.text.as_bytes(), start)?;
        self.at = end + 1;
        if is_quote { self.text.get(start..end) } else { self.escaped_string(start, end) }
    }

    #[cold]
    fn escaped_string(&mut self, start: usize, mut end: usize) -> Option<&'a str> {
        let mut is_quote = false;
        while !is_quote {
            (end, is_quote) = find_quote_or_escape(self.text.as_bytes(), end + 2)?;
        }
        self.at = end + 1;
        let unescaped: String = serde_json::from_str(self.text.get(start - 1..self.at)?).ok()?;
        Some(self.arena.alloc_str(&unescaped))
    }

    /// After its first byte.
    fn scalar(&mut self, first: u8) -> Option<Value<'a>> {
        let rest = self.text.get(self.at - 1..)?;
        let (length, value) = match first {
            b't' if rest.starts_with("true") => (4, Value::Bool(true)),
            b'f' if rest.starts_with("false") => (5, Value::Bool(false)),
            b'n' if rest.starts_with("null") => (4, Value::Null),
            b'-' | b'0'..=b'9' => {
                let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
                let number = rest.get(..rest.bytes().take_while(is_numeric).count())?;
                (number.len(), number.parse().map(Value::Int).or_else(|_| number.parse().map(Value::Double)).ok()?)
            }
            _ => return None,
        };
        self.at += length - 1;
        Some(value)
    }
}

/// Its position, and whether it is a quote. It tests eight bytes at a time.
#[inline(always)]
fn find_quote_or_escape(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // The lowest bit that this sets is in the first byte that is zero.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    while let Some(chunk) = bytes.get(at..)?.first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let quotes = zeros(word ^ (ONES * u64::from(b'"')));
        let found = quotes | zeros(word ^ (ONES * u64::from(b'\\')));
        if found != 0 {
            let bit = found.trailing_zeros();
            return Some((at + bit as usize / 8, quotes >> bit & 1 == 1));
        }
        at += 8;
    }
    at += bytes.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
    Some((at, bytes[at] == b'"'))
}
