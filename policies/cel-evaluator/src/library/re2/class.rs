//! Classes of characters, and escapes.

use super::{Result, Translator};

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];
/// As UTF-8, a Unicode class takes hundreds of states.
const UNICODE_WEIGHT: usize = 300;
const INVALID_RANGE: &str = "invalid character class range";

/// It means the same inside a class and outside.
pub(super) fn literal(letter: char) -> String {
    if letter.is_ascii_alphanumeric() { letter.into() } else { format!("\\x{{{:x}}}", u32::from(letter)) }
}

impl<'s> Translator<'s> {
    /// After the bracket.
    pub(super) fn class(&mut self, start: &'s str) -> Result<()> {
        let (mut out, mut weight) = if self.take("^") { ("[^".to_owned(), 4) } else { ("[".to_owned(), 0) };
        loop {
            let (member, more) = self.member(start)?;
            out.push_str(&member);
            weight = more.saturating_add(weight);
            if self.take("]") {
                self.atom(&(out + "]"), weight);
                return Ok(());
            }
        }
    }

    fn member(&mut self, class: &'s str) -> Result<(String, usize)> {
        let start = self.rest;
        let nearby = &start[..start.floor_char_boundary(64)];
        if let Some((name, _)) = nearby.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            self.rest = &start[name.len() + 4..];
            let is_known = POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name));
            return if is_known {
                Ok((self.since(start).to_owned(), 2))
            } else {
                Err(self.error(INVALID_RANGE, start))
            };
        }
        if self.take("\\") {
            match self.escaped_class(start)? {
                Some(class) => return Ok(class),
                None => self.rest = start,
            }
        }
        let low = self.class_letter(class)?;
        if self.rest == "-" || self.rest.starts_with("-]") || !self.take("-") {
            return Ok((literal(low), 1));
        }
        let high = self.class_letter(class)?;
        if high < low {
            Err(self.error(INVALID_RANGE, start))
        } else {
            Ok((format!("{}-{}", literal(low), literal(high)), 1))
        }
    }

    fn class_letter(&mut self, class: &'s str) -> Result<char> {
        let start = self.rest;
        match self.next() {
            Some('\\') => self.escaped_letter(start),
            letter => letter.ok_or_else(|| self.error("missing closing ]", class)),
        }
    }

    /// After the backslash: `\d` and its like, or `\p`, with its weight.
    pub(super) fn escaped_class(&mut self, start: &'s str) -> Result<Option<(String, usize)>> {
        let Some(letter) = self.rest.chars().next().filter(|letter| "dDsSwWpP".contains(*letter)) else {
            return Ok(None);
        };
        self.next();
        let mut is_negated = letter.is_ascii_uppercase();
        let (members, weight) = match letter.to_ascii_lowercase() {
            'd' => ("0-9".to_owned(), 1),
            's' => (r"\t\n\f\r\x20".to_owned(), 2),
            'w' => ("0-9A-Za-z_".to_owned(), 2),
            _ => {
                let name = self.property_name().unwrap_or_default();
                is_negated ^= name.starts_with('^');
                let property = property(name.strip_prefix('^').unwrap_or(name));
                (property.ok_or_else(|| self.error(INVALID_RANGE, start))?, UNICODE_WEIGHT)
            }
        };
        Ok(Some((format!("[{}{members}]", if is_negated { "^" } else { "" }), weight)))
    }

    fn property_name(&mut self) -> Option<&'s str> {
        let start = self.rest;
        if self.next()? != '{' {
            return Some(self.since(start));
        }
        let name;
        (name, self.rest) = self.rest.split_once('}').unwrap_or_default();
        Some(name)
    }

    /// After the backslash.
    pub(super) fn escaped_letter(&mut self, start: &'s str) -> Result<char> {
        let first = self.next().ok_or("trailing backslash at end of expression: ``")?;
        let letter = match first {
            '0'..='7' => {
                let more = self.rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                self.rest = &self.rest[more..];
                // One digit alone would refer to a group.
                code(&self.since(start)[1..], 8).filter(|_| first == '0' || more > 0)
            }
            'x' if self.take("{") => {
                let digits;
                (digits, self.rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_hexdigit).count());
                self.next().filter(|end| *end == '}').and(code(digits, 16))
            }
            'x' => self.next().and_then(|_| self.next()).and_then(|_| code(&self.since(start)[2..], 16)),
            _ if first.is_ascii() && !first.is_ascii_alphanumeric() => Some(first),
            _ => "afnrtv".find(first).and_then(|at| "\x07\x0c\n\r\t\x0b".chars().nth(at)),
        };
        letter.ok_or_else(|| self.error("invalid escape sequence", start))
    }
}

fn code(digits: &str, radix: u32) -> Option<char> {
    u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+')).and_then(char::from_u32)
}

/// Go knows categories by their short names and scripts by their long ones.
fn property(name: &str) -> Option<String> {
    let is_word = name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    let kind = match name.as_bytes() {
        b"Any" => "",
        [b'A'..=b'Z'] | [b'A'..=b'X' | b'Z', b'a'..=b'z'] => "gc=",
        [b'A'..=b'Z', ..] if is_word => "sc=",
        _ => return None,
    };
    Some(format!("\\p{{{kind}{name}}}")).filter(|class| regex::Regex::new(&format!("{class}{{0}}")).is_ok())
}
