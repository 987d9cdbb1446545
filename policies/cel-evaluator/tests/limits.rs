//! Past a limit the answer is an error, and never a crash or a long wait.

use super::*;

#[track_caller]
fn refused(expression: &str, object: &str, reason: &str) {
    let error = run(expression, object).unwrap_err();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn long_and_deep_expressions_are_refused() {
    refused(&format!("'{}'", "a".repeat(100_000)), "1", "longer than 100000 characters");
    for (before, after) in
        [("(", ")"), ("[", "]"), ("-(", ")"), ("", "+1"), ("", ".a"), ("", ".?a"), ("", "[0]"), ("true?1:", "")]
    {
        for count in [260, 10_000] {
            refused(&format!("{}object{}", before.repeat(count), after.repeat(count)), "1", "nested deeper");
        }
    }
    refused(&"a//.\n?1:".repeat(10_000), "1", "nested deeper");
    let mut env = Env::new();
    env.define("v0", "1").unwrap();
    let error = (1..1000).find_map(|n| env.define(&format!("v{n}"), &format!("variables.v{}", n - 1)).err());
    assert!(error.unwrap().message.contains("nested deeper"));
}

#[test]
fn expressions_within_the_limits_run() {
    for (before, after) in [("dyn(", ")"), ("", "+0"), ("false?0:", ""), ("[0].map(n,", ")[0]")] {
        let count = if after.contains('[') { 120 } else { 245 };
        assert_eq!(run(&format!("{}object{}", before.repeat(count), after.repeat(count)), "1").unwrap(), "1");
    }
    assert_eq!(run(&["object.a.b == 1"; 5000].join("&&"), r#"{"a": {"b": 1}}"#).unwrap(), "true");
    assert_eq!(run(&format!("size([{}])", "object.a,".repeat(5000)), r#"{"a": 1}"#).unwrap(), "5000");
}

#[test]
fn nothing_absorbs_the_cost_limit() {
    let expression = "object.all(a, object.all(b, true)) || true";
    assert_eq!(run(expression, &format!("{:?}", [0; 500])).unwrap(), "true");
    refused(expression, &format!("{:?}", [0; 600]), "operation cancelled: actual cost limit exceeded");
}

#[test]
fn work_that_kubernetes_does_not_charge_for_is_limited_too() {
    let doubled = |step: &str| format!("[object]{}", format!(".map(x, {step})").repeat(60));
    refused(&doubled("x + x"), r#""a""#, "too much memory");
    refused(&doubled("x + x"), "[1]", "too much memory");
    refused(&doubled("dyn([x, x])"), "1", "too much memory");
    refused(&doubled("{x: x}"), "1", "too complex");
    refused("object.replace('', object)", &format!("{:?}", "a".repeat(100_000)), "too much memory");
    refused("lists.range(9999).all(n, size(object) > 0)", &format!("{:?}", "a".repeat(1 << 20)), "takes too long");
    refused("''.matches(object)", r#""(\\pL{1000}){1}""#, "expression too large");
}

#[test]
fn a_deep_object_is_read_but_not_compared() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(run("size(object[0])", &deep).unwrap(), "1");
    for expression in
        ["object == object", "object", "'%s'.format([object])", "object.indexOf(1)", "object.flatten(9999)"]
    {
        refused(expression, &deep, "nested too deeply");
    }
}
