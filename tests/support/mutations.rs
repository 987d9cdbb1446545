const TOKENS: [&str; 24] = [
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "\"",
    "'",
    "\\",
    "\n",
    "  ",
    "- ",
    "null",
    "true",
    "-1",
    "1e999",
    "18446744073709551616",
    "\\ud800",
    "é",
    "\0",
    "*a",
    "&a ",
    "<<",
    "---\n",
];

/// Seeded variations of a valid input. `USHER_FUZZ_FACTOR` multiplies their number.
pub fn mutations(valid: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let factor: usize = std::env::var("USHER_FUZZ_FACTOR").map_or(1, |factor| factor.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    (0..count * factor).map(move |_| {
        let mut bytes = valid.to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..12));
            let from = random.usize(..valid.len());
            let insert = match random.u8(..4) {
                0 => &[][..],
                1 => &[random.u8(..)],
                2 => &valid[from..valid.len().min(from + random.usize(..40))],
                _ => TOKENS[random.usize(..TOKENS.len())].as_bytes(),
            };
            bytes.splice(start..end, insert.iter().copied());
        }
        bytes
    })
}
