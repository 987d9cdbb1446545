//! The field at fault.

use super::*;

const POD: &str = r#"{"kind": "Pod", "metadata": {"name": "p", "labels": {"a.test/b": "X", "c": "y"}, "annotations": {}},
  "spec": {"priority": 9, "ports": [1, 80], "initContainers": [{"name": "i", "image": "i", "resources": {}}], "containers": [
    {"name": "a", "image": "r/a", "resources": {"limits": {"cpu": "2"}}}, {"name": "b", "image": "b", "resources": {}}]}}"#;

fn blame(expression: &str) -> String {
    let mut env = Env::admission();
    env.define("all", "object.spec.containers + object.spec.?initContainers.orValue([])").unwrap();
    env.define("bad", "variables.all.filter(c, !c.image.startsWith('r/'))").unwrap();
    env.define("priority", "object.spec.priority").unwrap();
    let (program, arena) = (env.compile(expression, &[]).unwrap(), Arena::new());
    let inputs = [("object", Value::from_json(&arena, POD).unwrap()), ("oldObject", Value::Null)];
    let mut evaluation = Evaluation::new(&arena, &inputs);
    assert_ne!(evaluation.eval(&program).ok(), Some(Value::Bool(true)), "{expression}");
    let cost = evaluation.cost();
    let paths: Vec<String> = evaluation.blame(&program, "object").iter().map(ToString::to_string).collect();
    assert_eq!(evaluation.cost(), cost);
    paths.join(" ")
}

#[test]
fn it_names_the_field_that_decided() {
    let images = "spec.containers[1].image spec.initContainers[0].image";
    for (expression, expected) in [
        ("object.spec.priority < 5", "spec.priority"),
        ("variables.priority < 5", "spec.priority"),
        ("object.spec.replicas < 5", "spec.replicas"),
        ("object.kind != 'Pod' || !has(object.spec.priority) || object.spec.priority < 5", "spec.priority"),
        ("object.spec.priority > 5 && object.metadata.name.size() > 3", "metadata.name"),
        ("object.kind == 'Pod' ? object.spec.priority < 5 : true", "spec.priority"),
        ("object.spec.containers.all(c, c.image.startsWith('r/'))", "spec.containers[1].image"),
        ("variables.all.all(c, c.image.matches('^r/'))", images),
        ("!variables.all.exists(c, !c.image.contains('/'))", images),
        ("size(variables.bad) == 0", images),
        ("variables.all.map(c, c.image).all(image, image.contains('/'))", images),
        (
            "object.spec.containers.all(c, has(c.resources) && has(c.resources.limits))",
            "spec.containers[1].resources.limits",
        ),
        ("object.spec.containers.all(c, c.resources.limits.cpu != '')", "spec.containers[1].resources.limits.cpu"),
        (
            "[object.spec.containers[0]].all(c, quantity(c.resources.limits.cpu).isLessThan(quantity('1')))",
            "spec.containers[0].resources.limits.cpu",
        ),
        ("object.spec.containers.exists(c, c.name == 'z')", "spec.containers"),
        ("object.spec.ports.all(port, port < 10)", "spec.ports[1]"),
        ("object.metadata.labels.all(k, v, v == v.lowerAscii())", r#"metadata.labels["a.test/b"]"#),
        ("'team' in object.metadata.?labels.orValue({})", "metadata.labels.team"),
        ("'team' in object.spec.?nodeSelector.orValue({})", "spec.nodeSelector.team"),
        ("['c', 'd', 'e'].all(key, key in object.metadata.labels)", "metadata.labels.d metadata.labels.e"),
        ("object.metadata.name in ['a', 'b']", "metadata.name"),
        ("object.metadata.name in {'a': 1}", "metadata.name"),
        // The key would be the object's own data.
        ("object.metadata.name in object.metadata.annotations", "metadata.annotations"),
        ("[object.metadata.name + '!'].all(key, key in object.metadata.annotations)", "metadata.annotations"),
        ("oldObject != null", ""),
    ] {
        assert_eq!(blame(expression), expected, "{expression}");
    }
}
