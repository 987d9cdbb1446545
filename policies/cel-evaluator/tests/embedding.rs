//! What a program that embeds the evaluator relies on.

use super::*;
use std::cell::RefCell;
use usher_cel::{Activation, Call, ErrorKind, Type};

#[derive(Default)]
struct Recorder(RefCell<Vec<String>>);

impl<'a> Activation<'a> for Recorder {
    fn variable(&self, name: &str, arena: &'a Arena) -> Result<Value<'a>, Error> {
        self.0.borrow_mut().push(name.to_owned());
        if name == "object" { Value::from_json(arena, OBJECT) } else { Err(Error::unknown("not known")) }
    }

    fn call(&self, function: &str, args: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>, Error> {
        self.0.borrow_mut().push(function.to_owned());
        Ok(args[1])
    }
}

#[test]
fn variables_are_lazy_and_are_evaluated_once() {
    let mut env = Env::admission().function("keys.get", &[Type::String, Type::Dyn], Type::Dyn);
    env.define("got", "keys.get('k', object.i)").unwrap();
    env.define("broken", "object.nope").unwrap();
    assert_eq!(env.define("early", "variables.late").unwrap_err().message, "undefined field 'late'");
    let sum = env.compile("variables.got + variables.got == 6 || oldObject.a", &[Type::Bool]).unwrap();
    let broken = env.compile("variables.broken", &[]).unwrap();
    assert!(sum.reads("object") && !sum.reads("request"));
    assert_eq!(sum.calls(), [Call { function: "keys.get".into(), literals: vec![Some("k".into()), None] }]);

    let (arena, recorder) = (Arena::new(), Recorder::default());
    let mut evaluation = Evaluation::new(&arena, &recorder);
    assert_eq!(evaluation.eval(&sum).unwrap(), Value::Bool(true));
    let error = evaluation.eval(&broken).unwrap_err().to_string();
    assert_eq!(error, r#"composited variable "broken" fails to evaluate: no such key: nope"#);
    assert_eq!(*recorder.0.borrow(), ["object", "keys.get"]);
}

#[test]
fn what_cannot_be_known_never_passes() {
    let mut env = Env::admission().with_authorizer();
    env.define("may", "authorizer.requestResource.check('get').allowed()").unwrap();
    for expression in
        ["variables.may || true", "[1, 2].exists(n, n == 2 || authorizer.path('/').check('get').errored())"]
    {
        let program = env.compile(expression, &[Type::Bool]).unwrap();
        assert!(program.reads("authorizer"));
        assert_eq!(Evaluation::new(&Arena::new(), &[]).eval(&program).unwrap_err().kind(), ErrorKind::Unknown);
    }
}

#[test]
fn a_mistake_has_its_place() {
    for (expression, expected) in [
        ("true &&\n  'é' == objekt.a", "2:10: undeclared reference to 'objekt' (in container '')"),
        ("1 + 'a' == 2 // why", "1:3: found no matching overload for '_+_' applied to '(int, string)'"),
        ("[1, 'a'] == []", "1:5: expected type 'int' but found 'string'"),
        ("object.a", "1:1: must evaluate to bool but got dyn"),
    ] {
        assert_eq!(Env::admission().compile(expression, &[Type::Bool]).unwrap_err().to_string(), expected);
    }
    let error = Env::admission().compile("'éé' +\n'é' + )", &[]).unwrap_err();
    assert_eq!((error.line, error.column), (2, 7));
}

#[test]
fn mutations_become_json() {
    let object =
        "Object{spec: Object.spec{containers: [Object.spec.containers{name: object.s, ?image: object.?nope}]}}";
    assert_eq!(run(object, OBJECT).unwrap(), r#"{"spec":{"containers":[{"name":"abc"}]}}"#);
    let patch = "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/~'), value: b'a'}]";
    assert_eq!(run(patch, OBJECT).unwrap(), r#"[{"op":"add","path":"/a~1~0","value":"YQ=="}]"#);
    assert!(run("JSONPatch{op: 1}", OBJECT).unwrap_err().contains("expected type of field 'op' is 'string'"));
    assert!(run("{1: 2}", OBJECT).unwrap_err().contains("cannot be written as JSON"));
}
