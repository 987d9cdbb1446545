//! Splitting a name into words, and finding those that are said twice.

use std::ops::Range;

/// No name of up to 253 characters can repeat a longer run. The bound keeps the search linear.
const MAX_RUN: usize = 128;

pub fn split(name: &str) -> Vec<&str> {
    let mut words = Vec::with_capacity(16);
    // An array of characters is matched by a plain loop, which beats a search on short words.
    words.extend(name.split(['-']));
    words
}

/// The leftmost run that holds a letter and is followed at once by itself, at its shortest.
pub fn first_repeat(words: &[&str]) -> Option<Range<usize>> {
    let mut start = 0;
    for letter in (0..words.len()).filter(|&at| words[at].contains(char::is_alphabetic)) {
        // For these starts, `letter` is the first word that can make the run count.
        for start in start..=letter {
            let longest = MAX_RUN.min((words.len() - start) / 2);
            let repeats = |&length: &usize| {
                words[letter] == words[letter + length]
                    && words[start..start + length] == words[start + length..start + 2 * length]
            };
            if let Some(length) = (letter - start + 1..=longest).find(repeats) {
                return Some(start..start + length);
            }
        }
        start = letter + 1;
    }
    None
}
