//! Splices the recorded expressions into new ones. Whatever comes of it, nothing may panic or quote a secret.

use super::*;
use fastrand::Rng;

/// In the place of one string of the object.
const SECRET: &str = "hunter2";

const LEAVES: &str = r#"object.s object.u object.e object.i object.d object.big object.n object.l object.ls object.mixed
    object.m object.?s object.spec.containers dyn(-9223372036854775808) dyn(0u) dyn(1e308) dyn(b"\xff") dyn([[]]) -1 0"#;
const SCRAPS: &str = r#"( ) [ ] { } , . ? : % \\ " - + * ^ | / 0 9999999999 é 😀 \u0000 e T (? {2} \\p %.9f"#;

fn pick<'t>(rng: &mut Rng, words: &'t str) -> &'t str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

/// The places of the fields of `object`, and of the literals.
fn operands(expression: &str) -> Vec<std::ops::Range<usize>> {
    static OPERAND: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r#"object\.\??[a-z]+|"[^"\\]*"|[0-9]+"#).unwrap());
    OPERAND.find_iter(expression).map(|found| found.range()).collect()
}

fn mutate(rng: &mut Rng, corpus: &[&str]) -> String {
    let mut text = corpus[rng.usize(..corpus.len())].to_owned();
    for _ in 0..rng.usize(1..4) {
        let at = text.floor_char_boundary(rng.usize(..=text.len()));
        match (rng.u8(..8), rng.choice(operands(&text))) {
            (0..4, Some(operand)) => text.replace_range(operand, pick(rng, LEAVES)),
            (4 | 5, Some(operand)) => {
                text.replace_range(operand, &format!("dyn({})", corpus[rng.usize(..corpus.len())]))
            }
            (6, _) => text.replace_range(at..text.ceil_char_boundary(at + 1), ""),
            _ => text.insert_str(at, pick(rng, SCRAPS)),
        }
    }
    text
}

#[test]
fn no_expression_panics_or_quotes_a_secret() {
    let seed = std::env::var("USHER_TEST_SEED").map_or(14, |seed| seed.parse().unwrap());
    let (mut rng, mut arena) = (Rng::with_seed(seed), Arena::new());
    let corpus: Vec<&str> = recorded().map(|(expression, _)| expression).collect();
    let (env, object) = (Env::admission().with_mutations(), OBJECT.replace("\"abc\"", &format!("{SECRET:?}")));
    let (rounds, mut values, mut errors) = (size(5000, 200_000), 0, 0);
    for _ in 0..rounds {
        arena.reset();
        let expression = mutate(&mut rng, &corpus);
        let attempt = std::panic::AssertUnwindSafe(|| {
            let Ok(program) = env.compile(&expression, &[]) else { return };
            let inputs = [("object", Value::from_json(&arena, &object).unwrap())];
            let mut evaluation = Evaluation::new(&arena, &inputs);
            match evaluation.eval(&program).and_then(Value::to_json) {
                Ok(_) => values += 1,
                Err(error) => {
                    errors += 1;
                    assert!(!error.redacted().contains(SECRET), "{error}");
                }
            }
            assert!(evaluation.blame(&program, "object").iter().all(|path| !path.pointer().contains(SECRET)));
        });
        assert!(std::panic::catch_unwind(attempt).is_ok(), "{expression}");
    }
    assert!(values > rounds / 20 && errors > rounds / 20, "{values} values and {errors} errors");
}
