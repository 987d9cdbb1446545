//! The settings as they apply to one kind, and the checks.

use crate::fault::Fault;
use crate::settings::{NamingConvention, Pattern, Phrase, RepeatedWords, ResourceType};
use crate::subject::Subject;
use crate::type_words::TypeWords;
use crate::{exempt, words};

pub struct Convention<'a> {
    pub settings: &'a NamingConvention,
    pub kind: &'a str,
    pub components: &'a [Phrase],
    pub resource_type: ResourceType,
    pub types: TypeWords<'a>,
    max_length: Option<u32>,
    pattern: Option<&'a Pattern>,
}

impl<'a> Convention<'a> {
    pub fn new(settings: &'a NamingConvention, kind: &'a str) -> Self {
        let own = settings.kinds.get(kind);
        Self {
            settings,
            kind,
            components: own.and_then(|own| own.components.as_deref()).unwrap_or(&settings.components),
            resource_type: own.and_then(|own| own.resource_type).unwrap_or(settings.resource_type),
            types: TypeWords { kind, configured: own.and_then(|own| own.type_words.as_deref()) },
            max_length: own.and_then(|own| own.max_length).or(settings.max_length),
            pattern: own.and_then(|own| own.pattern.as_ref()),
        }
    }

    /// At most one fault for each check, in the order in which they are reported.
    pub fn faults(&self, subject: Subject<'a>) -> Vec<Fault<'a>> {
        let words = words::split(subject.stem());
        let in_full = !self.is_fixed(&words);
        let mut faults = Vec::new();

        let unprefixed = self.after_prefix(&words);
        faults.extend(self.settings.prefix().filter(|_| unprefixed.len() == words.len()).map(Fault::NoPrefix));
        if in_full {
            self.check_parts(unprefixed, &mut faults);
        }
        if in_full && self.settings.repeated_words != RepeatedWords::Allow {
            faults.extend(words::first_repeat(&words).map(|run| Fault::Repeats(words[run].join("-"))));
        }
        if let Some(limit) = self.max_length.filter(|&limit| subject.length() > limit as usize) {
            faults.push(Fault::TooLong { length: subject.length(), limit });
        }
        if let Some(pattern) = self.pattern.filter(|pattern| in_full && !pattern.whole_name.is_match(subject.stem())) {
            faults.push(Fault::NoMatch(&pattern.text));
        }

        // Last, so that a good name never pays for the list of exemptions.
        if !faults.is_empty() && self.exempts(subject) {
            faults.clear();
        }
        faults
    }

    fn check_parts(&self, unprefixed: &[&'a str], faults: &mut Vec<Fault<'a>>) {
        let component = self.component(unprefixed);
        if component.is_none() && !self.components.is_empty() {
            faults.push(Fault::NoComponent(self.components));
        }
        let details = &unprefixed[component.map_or(0, |component| component.words.len())..];
        faults.extend(details.iter().find(|word| self.forbids(word)).map(|word| Fault::ForbiddenWord(word)));
        faults.extend(match self.resource_type {
            ResourceType::Ignore => None,
            ResourceType::Forbid => self.types.find(details).map(|run| Fault::HasType(details[run].join("-"))),
            ResourceType::Require => self.types.find(details).is_none_or(|run| run.start > 0).then_some(Fault::NoType),
        });
    }

    pub fn exempts(&self, subject: Subject) -> bool {
        let kind_and_name = format!("{}/{}", self.kind, subject.text);
        self.settings.exempt.iter().any(|exemption| exemption.covers(&kind_and_name))
    }

    /// True if only the prefix and the length are the author's to choose.
    pub fn is_fixed(&self, words: &[&str]) -> bool {
        self.settings.exempt_kubebuilder != Some(false) && exempt::is_fixed_by_kubebuilder(self.kind, words)
    }

    /// All the words, if they do not start with the prefix.
    pub fn after_prefix<'w, 'n>(&self, words: &'w [&'n str]) -> &'w [&'n str] {
        let prefix = self.settings.prefix().filter(|prefix| prefix.starts(words));
        &words[prefix.map_or(0, |prefix| prefix.words.len())..]
    }

    /// The longest component that the words start with.
    pub fn component(&self, words: &[&str]) -> Option<&'a Phrase> {
        self.components.iter().filter(|component| component.starts(words)).max_by_key(|component| component.words.len())
    }

    /// What a suggestion leaves out of the details.
    pub fn unwanted_words(&self) -> Vec<String> {
        let types = if self.resource_type == ResourceType::Forbid { self.types.spellings() } else { Vec::new() };
        types.into_iter().chain(self.settings.forbidden_words.iter().map(|word| word.0.clone())).collect()
    }

    pub fn forbids(&self, word: &str) -> bool {
        self.settings.forbidden_words.iter().any(|forbidden| forbidden.0 == word)
    }
}
