//! The JSON reader against serde's.

use super::*;
use fastrand::Rng;
use serde_json::{Value as Json, json};

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..12)).map(|_| rng.choice(['a', 'b', '"', '\\', '\n', 'é', '😀', '#', ']', '!']).unwrap()).collect()
}

fn document(rng: &mut Rng, depth: u8) -> Json {
    let width = if rng.u8(..20) == 0 { 40 } else { rng.usize(..4) };
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => rng.choice([json!(null), json!(true), json!(false)]).unwrap(),
        1 => json!(rng.i64(..) >> rng.u8(..64)),
        2 => json!((rng.f64() - 0.5) * 10_f64.powi(rng.i32(-30..30))),
        3 | 4 => json!(text(rng)),
        5 => (0..width).map(|_| document(rng, depth - 1)).collect(),
        _ => (0..width).map(|_| (text(rng), document(rng, depth - 1))).collect(),
    }
}

#[test]
fn it_reads_what_serde_reads() {
    let (mut rng, mut arena) = (Rng::with_seed(1), Arena::new());
    for _ in 0..size(1000, 100_000) {
        arena.reset();
        let tree = document(&mut rng, 3);
        let mut text = if rng.bool() { format!("{tree}") } else { format!(" {tree:#}\n") };
        let value = Value::from_json(&arena, &text).unwrap();
        assert_eq!(serde_json::to_value(value).unwrap(), tree, "{text}");
        assert!(tree.as_object().into_iter().flatten().all(|(key, _)| value.field(key).is_some()), "{text}");

        // It need not refuse every fault, since its input has been through a parser. It must not misread or panic.
        text.remove(text.floor_char_boundary(rng.usize(..text.len())));
        let ours = Value::from_json(&arena, &text).map(|value| serde_json::to_value(value).ok());
        if let Ok(Json::Object(theirs)) = serde_json::from_str(&text) {
            assert!(ours.unwrap().unwrap().as_object().unwrap().keys().all(|key| theirs.contains_key(key)), "{text}");
        }
    }
}

#[test]
fn of_equal_keys_the_last_counts() {
    assert_eq!(run("object", r#"{"a": 1, "b": 2, "\u0061": 3}"#).unwrap(), r#"{"a":3,"b":2}"#);
    let long: String = (0..90).map(|n| format!(r#""k{}": {n},"#, n % 30)).collect();
    assert_eq!(run("[size(object), int(object.k7)]", &format!(r#"{{{long} "z": 0}}"#)).unwrap(), "[31,67]");
}

#[test]
fn what_is_not_json_is_refused() {
    for text in ["", "{", "[1,]", "[1}", r#"{"a"}"#, r#"{"a":1,}"#, "1 2", "nul", "-", r#""a"#, r#""\x""#, r#""\"#] {
        assert!(Value::from_json(&Arena::new(), text).is_err(), "{text}");
    }
}
