//! The words that name an object's own kind.

use crate::settings::Phrase;
use std::ops::Range;

pub struct TypeWords<'a> {
    pub kind: &'a str,
    /// Replaces the words that follow from the kind.
    pub configured: Option<&'a [Phrase]>,
}

impl TypeWords<'_> {
    /// The leftmost run of words that spells a type, at its longest.
    pub fn find(&self, words: &[&str]) -> Option<Range<usize>> {
        if words.is_empty() {
            return None;
        }
        match self.configured {
            Some(phrases) => leftmost(words, phrases.iter().map(|phrase| phrase.joined.as_str())),
            None => {
                let lower_case = self.kind.to_ascii_lowercase();
                let endings = word_starts(self.kind.as_bytes()).map(|at| &lower_case[at..]);
                leftmost(words, endings.chain(short_form(self.kind)))
            }
        }
    }

    /// Each type as one word, and as its several words.
    pub fn spellings(&self) -> Vec<String> {
        if let Some(phrases) = self.configured {
            return phrases.iter().map(|phrase| phrase.text.clone()).collect();
        }
        let lower_case = self.kind.to_ascii_lowercase();
        let starts: Vec<usize> = word_starts(self.kind.as_bytes()).chain([lower_case.len()]).collect();
        let words: Vec<&str> = starts.windows(2).map(|pair| &lower_case[pair[0]..pair[1]]).collect();
        let endings = (0..words.len()).flat_map(|first| [words[first..].concat(), words[first..].join("-")]);
        let mut spellings: Vec<String> = endings.chain(short_form(self.kind).map(str::to_owned)).collect();
        spellings.dedup();
        spellings
    }
}

fn leftmost<'a>(words: &[&str], types: impl Iterator<Item = &'a str>) -> Option<Range<usize>> {
    // A run that starts inside a stretch of empty words (`a---b`) also starts where the stretch does.
    let starts = || (0..words.len()).filter(|&at| at == 0 || !words[at - 1].is_empty());
    let first_run = |spelling| starts().find_map(|at| Some(at..at + run_length(&words[at..], spelling)?));
    types.filter_map(first_run).min_by_key(|run| (run.start, std::cmp::Reverse(run.end)))
}

/// How many of the first words spell the type.
fn run_length(words: &[&str], spelling: &str) -> Option<usize> {
    let mut rest = spelling;
    for (position, word) in words.iter().enumerate() {
        rest = rest.strip_prefix(word)?;
        if rest.is_empty() {
            return Some(position + 1);
        }
    }
    None
}

/// Where the words of a CamelCase name start. An acronym is one word: `HTTP`, `Route`.
fn word_starts(kind: &[u8]) -> impl Iterator<Item = usize> {
    let ends_acronym = |at: usize| kind.get(at + 1).is_some_and(u8::is_ascii_lowercase);
    (0..kind.len()).filter(move |&at| {
        at == 0 || kind[at].is_ascii_uppercase() && (!kind[at - 1].is_ascii_uppercase() || ends_acronym(at))
    })
}

fn short_form(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "Certificate" => "cert",
        "ConfigMap" => "cm",
        "Deployment" => "deploy",
        "HorizontalPodAutoscaler" => "hpa",
        "PersistentVolumeClaim" => "pvc",
        "PodDisruptionBudget" => "pdb",
        "Service" => "svc",
        "ServiceAccount" => "sa",
        _ => return None,
    })
}
