//! Rewrites a pattern in Go's dialect, RE2, for the `regex` crate, and refuses what Go refuses.
//!
//! The two differ: in RE2 `\w` and `\b` are ASCII, `a{` and `[a&&b]` are plain text, and `\Q...\E` quotes.

mod class;

use class::literal;

const MAX_REPEAT: usize = 1000;
/// The `regex` crate recurses on groups.
const MAX_GROUP_DEPTH: usize = 50;

type Result<T> = std::result::Result<T, String>;

/// With its weight, which is about the number of states that it compiles to.
pub(super) fn translate(source: &str) -> Result<(String, usize)> {
    let mut it =
        Translator { rest: source, out: String::new(), group: Group::default(), outer: Vec::new(), last: None };
    let mut previous_repeat = None;
    while let Some(letter) = it.rest.chars().next() {
        let start = it.rest;
        if let Some(bounds) = it.repetition() {
            if let Some(earlier) = previous_repeat {
                return Err(it.error("invalid nested repetition operator", earlier));
            }
            it.repeat(start, bounds)?;
            previous_repeat = Some(start);
            continue;
        }
        previous_repeat = None;
        it.rest = &start[letter.len_utf8()..];
        match letter {
            '(' => it.open(start)?,
            ')' => it.close().ok_or_else(|| format!("unexpected ): `{source}`"))?,
            '|' => it.mark("|"),
            '^' | '$' => it.atom(&start[..1], 1),
            '.' => it.atom(".", 4),
            '[' => it.class(start)?,
            '\\' => it.escape(start)?,
            _ => it.atom(&literal(letter), 1),
        }
    }
    if it.outer.is_empty() { Ok((it.out, it.group.weight)) } else { Err(format!("missing closing ): `{source}`")) }
}

/// The size of a group, or of one atom.
#[derive(Default, Clone, Copy)]
struct Group {
    weight: usize,
    /// The largest product of nested counts in it.
    repeats: usize,
}

struct Translator<'s> {
    rest: &'s str,
    out: String,
    group: Group,
    outer: Vec<Group>,
    /// What a repetition would apply to.
    last: Option<Group>,
}

impl<'s> Translator<'s> {
    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    /// What was read since `start`.
    fn since(&self, start: &'s str) -> &'s str {
        &start[..start.len() - self.rest.len()]
    }

    fn error(&self, reason: &str, start: &'s str) -> String {
        format!("{reason}: `{}`", self.since(start))
    }

    /// Writes something that cannot be repeated.
    fn mark(&mut self, text: &str) {
        self.out.push_str(text);
        self.last = None;
    }

    fn atom(&mut self, text: &str, weight: usize) {
        self.out.push_str(text);
        self.add(Group { weight, repeats: 1 });
    }

    fn add(&mut self, part: Group) {
        self.group = Group {
            weight: self.group.weight.saturating_add(part.weight),
            repeats: self.group.repeats.max(part.repeats),
        };
        self.last = Some(part);
    }

    /// Takes `*`, `+`, `?` or a count, and the `?` after it. Gives the least and the most copies that it needs.
    fn repetition(&mut self) -> Option<(usize, usize)> {
        let bounds = if self.take("*") || self.take("+") || self.take("?") {
            (1, 1)
        } else {
            let inside = self.rest.strip_prefix('{')?;
            let (counts, after) = inside.split_at(inside.find(|it: char| !it.is_ascii_digit() && it != ',')?);
            let number = |digits: &str| {
                let is_number = digits == "0" || digits.starts_with(|it| it != '0') && !digits.contains(',');
                is_number.then(|| digits.parse().unwrap_or(usize::MAX))
            };
            let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
            let bounds = (number(least)?, number(if most.is_empty() { least } else { most })?);
            self.rest = after.strip_prefix('}')?;
            bounds
        };
        self.take("?");
        Some(bounds)
    }

    fn repeat(&mut self, start: &'s str, (least, most): (usize, usize)) -> Result<()> {
        if least > most || most > MAX_REPEAT || self.last.is_some_and(|last| last.repeats * most > MAX_REPEAT) {
            return Err(self.error("invalid repeat count", start));
        }
        let last = self.last.ok_or_else(|| self.error("missing argument to repetition operator", start))?;
        self.add(Group { weight: last.weight.saturating_mul(most.max(1) - 1), repeats: last.repeats * most });
        self.mark(self.since(start));
        Ok(())
    }

    /// No function reads captures, so no group makes one.
    fn open(&mut self, start: &'s str) -> Result<()> {
        let mut flags = String::new();
        if self.take("?P<") || self.take("?<") {
            let (name, after) = self.rest.split_once('>').unwrap_or_default();
            self.rest = after;
            if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
                return Err(self.error("invalid named capture", start));
            }
        } else if self.take("?") {
            let written;
            (written, self.rest) =
                self.rest.split_at(self.rest.find(|it| !"imsU-".contains(it)).unwrap_or(self.rest.len()));
            let (on, off) = written.split_once('-').unwrap_or((written, ""));
            let end = self.next().filter(|_| !off.contains('-') && !written.ends_with('-'));
            let set = |test: &dyn Fn(char) -> bool| "imsU".chars().filter(|flag| test(*flag)).collect::<String>();
            flags = format!(
                "{}-{}",
                set(&|flag| on.contains(flag) && !off.contains(flag)),
                set(&|flag| off.contains(flag))
            );
            flags = flags.trim_end_matches('-').to_owned();
            match end {
                Some(':') => {}
                Some(')') if flags.is_empty() => return Ok(()),
                Some(')') => {
                    self.mark(&format!("(?{flags})"));
                    return Ok(());
                }
                _ => return Err(self.error("invalid or unsupported Perl syntax", start)),
            }
        }
        self.mark(&format!("(?{flags}:"));
        self.outer.push(std::mem::take(&mut self.group));
        if self.outer.len() > MAX_GROUP_DEPTH { Err("expression nests too deeply".to_owned()) } else { Ok(()) }
    }

    fn close(&mut self) -> Option<()> {
        let inner = std::mem::replace(&mut self.group, self.outer.pop()?);
        self.out.push(')');
        self.add(Group { weight: inner.weight.saturating_add(1), repeats: inner.repeats.max(1) });
        Some(())
    }

    /// After the backslash.
    fn escape(&mut self, start: &'s str) -> Result<()> {
        if self.take("Q") {
            let text;
            (text, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            text.chars().for_each(|letter| self.atom(&literal(letter), 1));
        } else if ["A", "z", "b", "B"].iter().any(|assertion| self.take(assertion)) {
            self.atom(&format!("(?-u:{})", self.since(start)), 1);
        } else if let Some((class, weight)) = self.escaped_class(start)? {
            self.atom(&class, weight);
        } else {
            let letter = self.escaped_letter(start)?;
            self.atom(&literal(letter), 1);
        }
        Ok(())
    }
}
