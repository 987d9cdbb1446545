//! The settings, checked and prepared once, when the policy loads.

use crate::exempt::Exemption;
use regex_lite::Regex;
use std::collections::BTreeMap;
use usher_sdk::prelude::*;

/// A convention for object names.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NamingConvention {
    /// The name's first words. A trailing `-` is ignored.
    pub prefix: Option<Prefix>,
    /// One of these must follow the prefix. Suggestions use the first.
    pub components: Vec<Phrase>,
    /// Words that the details must not hold.
    pub forbidden_words: Vec<Word>,
    /// Whether the details name the object's own kind.
    pub resource_type: ResourceType,
    /// What to do about words that are said twice in a row.
    pub repeated_words: RepeatedWords,
    /// Most characters in the name.
    pub max_length: Option<u32>,
    /// Settings for single kinds, by the kind's name.
    pub kinds: BTreeMap<String, KindSettings>,
    /// `Kind/name` entries to skip; `*` matches any characters.
    pub exempt: Vec<Exemption>,
    /// Check only the prefix and length of the webhook names that kubebuilder fixes. Default true.
    pub exempt_kubebuilder: Option<bool>,
}

/// What differs for one kind.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct KindSettings {
    /// Replaces `components`.
    pub components: Option<Vec<Phrase>>,
    /// Replaces `resourceType`.
    pub resource_type: Option<ResourceType>,
    /// Replaces `maxLength`.
    pub max_length: Option<u32>,
    /// A regular expression, without look-around, that the whole name must match.
    pub pattern: Option<Pattern>,
    /// Replaces the words that count as this kind's type.
    pub type_words: Option<Vec<Phrase>>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ResourceType {
    #[default]
    Ignore,
    Forbid,
    Require,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RepeatedWords {
    Allow,
    #[default]
    Warn,
    Deny,
}

impl NamingConvention {
    pub fn prefix(&self) -> Option<&Phrase> {
        self.prefix.as_ref()?.0.as_ref()
    }

    pub fn can_deny(&self) -> bool {
        let restricts = |kind: &KindSettings| {
            kind.components.as_ref().is_some_and(|components| !components.is_empty())
                || kind.resource_type.unwrap_or_default() != ResourceType::Ignore
                || kind.max_length.is_some()
                || kind.pattern.is_some()
        };
        self.prefix().is_some()
            || !self.components.is_empty()
            || !self.forbidden_words.is_empty()
            || self.resource_type != ResourceType::Ignore
            || self.repeated_words == RepeatedWords::Deny
            || self.max_length.is_some()
            || self.kinds.values().any(restricts)
    }
}

/// Words joined by `-`; empty for no prefix.
#[derive(Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(inline, with = "String")]
pub struct Prefix(Option<Phrase>);

impl From<String> for Prefix {
    fn from(text: String) -> Self {
        Self(Phrase::try_from(text.strip_suffix('-').unwrap_or(&text).to_owned()).ok())
    }
}

/// One or more words, joined by `-`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Phrase {
    pub text: String,
    pub words: Vec<String>,
    /// The words without hyphens between them.
    pub joined: String,
}

impl TryFrom<String> for Phrase {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let words: Vec<String> = text.split('-').map(str::to_owned).collect();
        let joined = words.concat();
        if joined.is_empty() { Err("must hold a word") } else { Ok(Self { text, words, joined }) }
    }
}

impl Phrase {
    pub fn starts(&self, words: &[&str]) -> bool {
        words.get(..self.words.len()).is_some_and(|start| self.words == start)
    }
}

/// One word, without `-`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Word(pub String);

impl TryFrom<String> for Word {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_word = !text.is_empty() && !text.contains('-');
        if is_word { Ok(Self(text)) } else { Err("must be one word, since names are split at \"-\"") }
    }
}

/// A regular expression.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Pattern {
    pub text: String,
    pub whole_name: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Alone first: `a)|(b` would parse inside the group, and escape the anchors.
        let anchored = Regex::new(&text).and_then(|_| Regex::new(&format!(r"\A(?:{text})\z")));
        Ok(Self { whole_name: anchored.map_err(|error| format!("invalid pattern: {error}"))?, text })
    }
}
