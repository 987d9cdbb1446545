//! Which of `name` and `generateName` is judged.

/// The API server adds this many random characters to a `generateName`...
const RANDOM_LENGTH: usize = 5;
/// ...after cutting it to this many.
const MAX_BASE_LENGTH: usize = 58;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// As written.
    pub text: &'a str,
    /// It is a `generateName`.
    pub generated: bool,
}

impl<'a> Subject<'a> {
    pub fn name(text: &'a str) -> Self {
        Self { text, generated: false }
    }

    /// A validating webhook sees both, and the author chose only the `generateName`.
    pub fn choose(name: Option<&'a str>, generate_name: Option<&'a str>) -> Option<Self> {
        match generate_name {
            Some(text) if name.is_none_or(|name| is_generated_from(name, text)) => Some(Self { text, generated: true }),
            _ => name.map(Self::name),
        }
    }

    /// The text that is split into words.
    pub fn stem(self) -> &'a str {
        self.text.strip_suffix('-').filter(|_| self.generated).unwrap_or(self.text)
    }

    pub fn length(self) -> usize {
        self.text.chars().count() + if self.generated { RANDOM_LENGTH } else { 0 }
    }

    pub fn field(self) -> &'static str {
        if self.generated { "metadata.generateName" } else { "metadata.name" }
    }
}

fn is_generated_from(name: &str, generate_name: &str) -> bool {
    let base = generate_name.char_indices().nth(MAX_BASE_LENGTH).map_or(generate_name, |(at, _)| &generate_name[..at]);
    name.strip_prefix(base).is_some_and(|random| random.chars().count() == RANDOM_LENGTH)
}
