//! An entry is given only the parts of an object that it can read. That must change no result.

use super::entry;
use crate::support::{Scratch, size};
use fastrand::Rng;
use serde_json::{Map, Value, json};

const NAMES: [&str; 3] = ["a", "b", "c"];

fn value(chance: &mut Rng, depth: usize) -> Value {
    match chance.usize(if depth == 0 { 0..3 } else { 2..9 }) {
        0 => Value::Null,
        1 => json!(chance.u8(..2)),
        2 => json!(NAMES[chance.usize(..3)]),
        3 | 4 => (0..chance.usize(..3)).map(|_| value(chance, depth - 1)).collect(),
        _ => {
            let present: Vec<_> = NAMES.iter().filter(|_| chance.u8(..5) > 0).collect();
            present.into_iter().map(|name| (*name, value(chance, depth - 1))).collect()
        }
    }
}

/// In a form, `$` is an expression, `#` one that can read `x`, and `@` a name.
fn expression(chance: &mut Rng, depth: usize, roots: &[&str]) -> String {
    let forms = "$.@;$.@;$.@;$.@;$[0];$[$];$.?@.orValue($);$[?0].orValue($);has($.@);$.?@.hasValue();($ + $);[$, $];[$][0];\
        [?$.?@];{'a': $};($ == $);($ == null);($ in $);size($);(has($.@) ? $ : $);$.map(x, #);$.filter(x, has(x.@));\
        $.exists(x, # == 1);$.transformList(k, x, [dyn(k), #]);$.transformMap(k, x, #);$.?@.optMap(x, #).orValue($);\
        $.sortBy(x, has(x.@));$.flatten()";
    if depth == 0 {
        return roots[chance.usize(..roots.len())].to_owned();
    }
    let form = chance.choice(forms.split(';').collect::<Vec<_>>()).unwrap();
    let fill = |letter| match letter {
        '$' => {
            let inner = chance.usize(..depth);
            expression(chance, inner, roots)
        }
        '#' => expression(chance, depth - 1, &["x"]),
        '@' => NAMES[chance.usize(..3)].to_owned(),
        _ => letter.to_string(),
    };
    let filled: String = form.chars().map(fill).collect();
    // `dyn` would take its argument whole, so it is only put around what has a type already.
    if form.starts_with("$.@") || form.starts_with("$[") { filled } else { format!("(true ? {filled} : dyn(0))") }
}

#[test]
fn parts_give_what_the_whole_object_gives() {
    let mut chance = Rng::with_seed(14);
    let mut policies = Map::new();
    for n in 0..size(60, 400) {
        let variables = [json!({"name": "v", "expression": expression(&mut chance, 2, &["object.spec"])})];
        let shown = format!("'%s'.format([[{}]])", expression(&mut chance, 4, &["object.spec", "variables.v"]));
        // The second validation is true, and says which object the entry is given.
        for (name, other) in [("parts", "true"), ("whole", "size(object) > 0")] {
            let validations = json!([{"expression": "false", "messageExpression": shown}, {"expression": other}]);
            policies.insert(
                format!("{name}-{n}"),
                entry("things", json!({"variables": variables, "validations": validations})),
            );
        }
    }
    let thing = |n| {
        let spec: Value = NAMES.iter().map(|name| (*name, value(&mut chance, 3))).collect();
        json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": format!("t{n}")}, "spec": spec})
            .to_string()
    };
    let scratch = Scratch::new();
    scratch.write("p.json", json!(policies).to_string()).write("things.json", (0..20).map(thing).collect::<String>());
    let report = scratch.run(&["check", "things.json", "-p", "p.json", "-o", "json"]).exits(1).json();

    let mut computed = 0;
    for result in report["results"].as_array().unwrap() {
        let findings = result["findings"].as_array().unwrap();
        let message = |policy: &str| &findings.iter().find(|it| it["policy"] == policy).unwrap()["message"];
        for id in policies.keys().filter(|id| id.starts_with("parts")) {
            assert_eq!(message(id), message(&id.replace("parts", "whole")), "{}", policies[id]["settings"]);
            computed += usize::from(message(id) != "failed expression: false");
        }
    }
    assert!(computed > policies.len() * 2, "only {computed} expressions gave a value");
}
