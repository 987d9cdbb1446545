//! A module that misbehaves denies its own request and harms nothing else.

use crate::support::{Scratch, Server, guest, review};
use serde_json::{Value, json};
use std::io::{ErrorKind, Read};
use std::net::TcpStream;

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "a", "name": name}, "data": {"key": "hunter2"}})
}

fn with_misfit(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "p.yaml",
        format!("good: {{module: 'builtin:naming-convention'}}\nodd: {{module: {}, {more}}}", guest("misfit")),
    );
    scratch
}

#[test]
fn each_fault_denies_with_one_sentence_and_the_next_request_is_served() {
    let scratch =
        with_misfit("timeoutEvalSeconds: 3, memoryLimit: 32Mi, allowedToMutate: true, settings: {patches: true}");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    let ask = |name: &str| server.ask("/mutate", &review(&config_map(name), &Value::Null));
    let faults = [
        ("loop", "policy odd did not finish within its time limit of 3s"),
        ("hoard", "policy odd went over its memory limit of 32 MiB"),
        ("panic", "policy odd crashed"),
        ("bad-patch", "policy odd gave an invalid answer: its patch does not apply"),
        ("move", "policy odd gave an invalid answer: its patch changes the object's apiVersion, kind or namespace"),
        ("claim", "policy odd gave an invalid answer: it claims keys, but did not register to"),
        ("recurse", "policy odd "),
    ];
    for (name, sentence) in faults {
        let response = ask(name);
        assert_eq!((&response["allowed"], &response["status"]["code"]), (&json!(false), &json!(500)), "{name}");
        assert!(response["status"]["message"].as_str().unwrap().starts_with(sentence), "{response}");
        assert!(!response.to_string().contains("hunter2"));
        assert_eq!(ask("use-16-mib")["allowed"], true, "after {name}");
    }
    // Each call leaks, but the instance is replaced before the leaks reach the limit.
    assert!((0..64).all(|_| ask("leak-1-mib")["allowed"] == true));
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn offline_a_fault_denies_that_object_and_exits_2() {
    let objects = ["panic", "fine", "label"].map(|name| config_map(name).to_string()).concat();
    let ran = with_misfit("")
        .run_with_stdin(&["check", "-", "-p", "p.yaml", "-o", "json"], objects)
        .exits(2)
        .never_says("hunter2");
    let report = ran.says("it patches, but did not register to").json();
    assert_eq!([0, 1, 2].map(|n| report["results"][n]["allowed"] == true), [false, true, false]);
}

#[test]
fn a_module_that_hangs_on_its_settings_is_refused_at_load() {
    let scratch = with_misfit("timeoutEvalSeconds: 0.2, settings: {hangs: true}");
    scratch
        .run_with_stdin(&["check", "-", "-p", "p.yaml"], "")
        .exits(2)
        .says("p.yaml:2: policy odd: the module did not finish");
}

#[test]
fn an_object_that_cannot_be_indexed_blocks_claims_but_not_other_writes() {
    let scratch = with_misfit("settings: {reads: true}, contextAwareResources: [{apiVersion: v1, kind: ConfigMap}]");
    let objects = ["unindexable", "claim", "fine"].map(|name| config_map(name).to_string()).concat();
    let ran = scratch.run_with_stdin(&["check", "-", "-p", "p.yaml", "-o", "json"], objects).exits(2);
    let report = ran.says("stored ConfigMap a/unindexable could not be indexed").json();
    assert_eq!([0, 1, 2].map(|n| report["results"][n]["allowed"] == true), [false, false, true]);
}

#[test]
fn a_call_that_needs_more_than_a_moment_still_gets_its_verdict() {
    let scratch = with_misfit("timeoutEvalSeconds: 30");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    assert_eq!(server.ask("/validate", &review(&config_map("slow"), &Value::Null))["allowed"], true);
}

fn send_many(server: &Server, policy: &str, name: &str, count: usize) -> Vec<TcpStream> {
    let body = review(&config_map(name), &Value::Null).to_string();
    (0..count).map(|_| server.send_raw(&format!("/validate/{policy}"), body.len(), body.as_bytes())).collect()
}

fn is_answered(connection: &TcpStream) -> bool {
    connection.set_nonblocking(true).unwrap();
    let is_waiting = connection.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
    connection.set_nonblocking(false).unwrap();
    !is_waiting
}

fn answer(mut connection: &TcpStream) -> String {
    let mut bytes = [0; 4096];
    let length = connection.read(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

#[test]
fn looping_and_hoarding_reviews_hold_up_no_other_policy_and_take_bounded_memory() {
    let (scratch, misfit) = (Scratch::new(), guest("misfit"));
    let odd = json!({"module": misfit, "timeoutEvalSeconds": 30, "memoryLimit": "64Mi"});
    let policies = json!({"good": {"module": "builtin:naming-convention"}, "loop": odd, "hoard": odd});
    let server = Server::start(scratch.write("p.json", policies.to_string()).command(&["serve", "-p", "p.json"]));
    let before = server.mebibytes("VmHWM");
    let [looping, hoarding] = ["loop", "hoard"].map(|name| send_many(&server, name, name, 16));
    for _ in 0..100 {
        assert_eq!(server.ask("/validate/good", &review(&config_map("fine"), &Value::Null))["allowed"], true);
    }
    assert!(!looping.iter().any(is_answered));
    assert!(hoarding.iter().all(|it| answer(it).contains("policy hoard ")));
    // Two hoarders at a time, and a little for threads and buffers.
    let grown = server.mebibytes("VmHWM").saturating_sub(before);
    assert!(grown <= 2 * 64 + 32, "{grown} MiB");
}

#[test]
fn a_full_lane_refuses_at_once_and_recovers() {
    let scratch = with_misfit("timeoutEvalSeconds: 5");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    let flood = send_many(&server, "odd", "loop", 300);
    server.wait_until("the excess is refused", || flood.iter().filter(|it| is_answered(it)).count() >= 300 - 258);
    let (refused, queued): (Vec<_>, Vec<_>) = flood.iter().partition(|it| is_answered(it));
    assert!(refused.iter().all(|it| answer(it).contains("too many slow reviews")) && !queued.is_empty());
    drop(flood);
    let fine = review(&config_map("fine"), &Value::Null);
    server.wait_until("the policy answers again", || server.ask("/validate/odd", &fine)["allowed"] == true);
}

#[test]
fn an_inline_call_is_cut_short_for_running_long_but_not_for_being_kept_waiting() {
    use usher_core::engine::{Compiler, Failure, Policy, Setup, TimeBudget};
    let bytes = std::fs::read(guest("misfit")).unwrap();
    let scratch = Scratch::new();
    let compiler =
        usher_runtime::Components::new(usher_runtime::cache::Cache::at(scratch.path("cache")), false).unwrap();
    let module = compiler.compile(&bytes, usher_core::digest::Digest::of(&bytes)).unwrap().unwrap();
    let setup = Setup { settings: r#"{"reads": true}"#.to_owned(), ..Setup::default() };
    let policy = Policy::new("misfit", module.configure(&setup).unwrap());
    let ask = |name: &str| {
        let body = review(&config_map(name), &Value::Null).to_string();
        let request = std::sync::Arc::new(usher_core::admission::parse(body.into()).unwrap());
        policy.evaluator.evaluate(&request, &mut policy.view(&request), TimeBudget::Inline)
    };
    let locked = policy.index.kind_index(policy.index.kinds().next().unwrap()).unwrap().write();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| ask("count"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        drop(locked);
        assert_eq!(waiting.join().unwrap().unwrap().output.unwrap(), "0");
    });
    assert!(matches!(ask("loop"), Err(Failure::Yielded)));
}
