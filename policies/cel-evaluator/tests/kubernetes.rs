//! Answers that were recorded from kube-apiserver 1.34.

use super::*;
use serde_json::json;

#[test]
fn corner_cases_agree() {
    let recorded: serde_json::Value = serde_json::from_str(include_str!("data/cel-expressions.json")).unwrap();
    let results = recorded["results"].as_object().unwrap();
    assert_eq!(results.len(), 100);
    for (expression, expected) in results {
        Env::admission().strict().compile(expression, &[usher_cel::Type::Bool]).expect(expression);
        let answer = run(expression, &recorded["object"].to_string());
        assert_eq!(answer.map_or(json!("error"), |json| json.parse().unwrap()), *expected, "{expression}");
    }
}

/// In the words of `record.py`.
fn answer(expression: &str) -> String {
    let mut env = Env::admission().with_authorizer().strict();
    if let Err(error) = env.define("v", expression) {
        return format!("refused: {}", error.message);
    }
    let program = env.compile("'%s'.format([[type(variables.v), variables.v]])", &[]).unwrap();
    let arena = Arena::new();
    let inputs = [("object", Value::from_json(&arena, OBJECT).unwrap()), ("oldObject", Value::Null)];
    match Evaluation::new(&arena, &inputs).eval(&program) {
        Ok(text) => text.as_str().map(|text| text[1..text.len() - 1].replacen(", ", " ", 1)).unwrap(),
        Err(error) => match error.to_string().split_once("fails to evaluate: ") {
            Some((_, reason)) => format!("error: {reason}"),
            None => "unprintable".to_owned(),
        },
    }
}

#[test]
fn values_errors_and_refusals_agree() {
    // A refusal must agree in its words too, unless it is the parser's or says more than Kubernetes does.
    let agrees = |ours: &str, theirs: &str| match theirs.strip_prefix("refused: ") {
        Some(reason) => ours.starts_with("refused: ") && (reason.starts_with("Syntax error") || ours.contains(reason)),
        None => ours == theirs,
    };
    let answers = recorded().map(|(expression, theirs)| (expression, answer(expression), theirs));
    let wrong: Vec<_> = answers.filter(|(_, ours, theirs)| !agrees(ours, theirs)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(recorded().count() > 500);
}

/// A new policy may not use them in 1.34, so there is nothing to record.
#[test]
fn the_newest_list_functions_work() {
    for (expression, expected) in [
        ("object.l.sort()", Ok("[1,2,3]")),
        ("object.ls.sortBy(s, size(s))", Ok(r#"["b","a"]"#)),
        ("object.l.sortBy(n, -n)", Ok("[3,2,1]")),
        ("object.mixed.sort()", Err("list elements must have the same type")),
        ("object.ll.flatten()", Ok("[1,2,3]")),
        ("[object.ll].flatten(2)", Ok("[1,2,3]")),
        ("[object.ll].flatten()", Ok("[[1],[2,3]]")),
        ("(object.l + object.l).distinct().reverse()", Ok("[2,1,3]")),
        ("lists.range(4).slice(1, 3)", Ok("[1,2]")),
        ("object.l.slice(1, 4)", Err("cannot slice(1, 4), list is length 3")),
    ] {
        assert_eq!(run(expression, OBJECT), expected.map(str::to_owned).map_err(str::to_owned), "{expression}");
    }
}

#[test]
fn quantities_have_their_canonical_form() {
    let given = "0.5 1024Mi 1.5Gi 1000 1500m 0.0001 12e3 1e4 0Gi 0.5Ki 100Ki 1.500 +1 -0.1n 9Ei";
    let expected = "500m 1Gi 1536Mi 1k 1500m 100u 12e3 10e3 0 512 100Ki 1.500 +1 -1n 9223372036854775807";
    for (given, expected) in given.split(' ').zip(expected.split(' ')) {
        assert_eq!(usher_cel::Quantity::parse(given).unwrap().canonical(given), expected);
    }
}
