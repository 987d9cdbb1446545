//! Turns a faulty name into one that keeps the convention, by fixed steps.

use crate::convention::Convention;
use crate::settings::{Phrase, RepeatedWords, ResourceType};
use crate::subject::Subject;
use crate::words;

/// The steps search the name anew after each edit. Four times the longest DNS name is still quick.
const MAX_LENGTH: usize = 1024;

pub fn better_name(convention: &Convention, subject: Subject) -> Option<String> {
    if subject.text.len() > MAX_LENGTH {
        return None;
    }
    let written = words::split(subject.stem());
    let lower_case_kind = convention.kind.to_ascii_lowercase();
    let mut better: Vec<&str> = words_of(convention.settings.prefix()).collect();
    let mut details = convention.after_prefix(&written).to_vec();

    if convention.is_fixed(&written) {
        better.append(&mut details);
    } else {
        better.extend(words_of(repair(convention, &mut details, &lower_case_kind)));
        better.append(&mut details);
        while convention.settings.repeated_words != RepeatedWords::Allow
            && let Some(run) = words::first_repeat(&better)
        {
            better.drain(run);
        }
    }

    let stem = Some(better.join("-")).filter(|stem| !stem.is_empty())?;
    let text = stem + &subject.text[subject.stem().len()..];
    convention.faults(Subject { text: &text, ..subject }).is_empty().then_some(text)
}

/// Leaves only good details in `details`, and gives the component to put before them.
fn repair<'a, 'w>(convention: &Convention<'a>, details: &mut Vec<&'w str>, kind: &'w str) -> Option<&'a Phrase> {
    let take_component = |details: &mut Vec<&str>| {
        let component = convention.component(details)?;
        details.drain(..component.words.len());
        Some(component)
    };
    let component = take_component(details);
    details.retain(|word| !convention.forbids(word));
    let component = component.or_else(|| take_component(details));
    match convention.resource_type {
        ResourceType::Ignore => {}
        ResourceType::Forbid => {
            while let Some(run) = convention.types.find(details) {
                details.drain(run);
            }
        }
        ResourceType::Require => match convention.types.find(details) {
            Some(run) => details[..run.end].rotate_left(run.start),
            None => details.insert(0, kind),
        },
    }
    component.or_else(|| take_component(details)).or(convention.components.first())
}

fn words_of(phrase: Option<&Phrase>) -> impl Iterator<Item = &str> {
    phrase.into_iter().flat_map(|phrase| &phrase.words).map(String::as_str)
}
