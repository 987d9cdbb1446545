//! One binary for all tests of the crate.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod blame;
mod embedding;
mod fuzz;
mod json;
mod kubernetes;
mod limits;

use usher_cel::{Arena, Env, Error, Evaluation, Value};

const OBJECT: &str = include_str!("data/object.json");

/// The value as JSON, or why there is none.
fn run(expression: &str, object: &str) -> Result<String, String> {
    let program = Env::admission().with_mutations().compile(expression, &[]).map_err(|error| error.to_string())?;
    let arena = Arena::new();
    let inputs = [("object", Value::from_json(&arena, object).unwrap()), ("oldObject", Value::Null)];
    let value = Evaluation::new(&arena, &inputs).eval(&program);
    value.and_then(Value::to_json).map_err(|error: Error| error.to_string())
}

/// Each expression of `data/answers.txt`, with an API server's answer.
fn recorded() -> impl Iterator<Item = (&'static str, &'static str)> {
    let cases = include_str!("data/answers.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    cases.map(|line| line.split_once("  ==>  ").expect("record.py has yet to answer a line"))
}

fn size(short: usize, full: usize) -> usize {
    if std::env::var("USHER_TEST_SIZE").is_ok_and(|size| size == "full") { full } else { short }
}
