//! The policies file: what it refuses, and how it narrows and softens a policy.

use crate::support::{Ran, Scratch, Server, builtin_names, guest, review};
use serde_json::{Value, json};

const NAMING: &str = "names:\n  module: builtin:naming-convention\n  settings: {prefix: shop}\n";

fn config_map(namespace: &str, name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name, "labels": labels}})
}

fn check(policies: &str, name: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("p.yaml", policies).write("notes.txt", "not a module");
    scratch.run_with_stdin(&["check", "-", "--policies", "p.yaml"], config_map("legacy", name, json!({})).to_string())
}

#[test]
fn bad_config_is_refused_with_its_line_and_a_remedy() {
    let refusals = [
        ("  policymode: monitor", "p.yaml:4: policy names: unknown key `policymode`; did you mean `policyMode`?"),
        (
            "  policyMode: moniter",
            "p.yaml:4: policy names: policyMode: unknown value `moniter`; did you mean `monitor`?",
        ),
        ("  memoryLimit: 64mb", "p.yaml:4: policy names: memoryLimit: `64mb` is not an amount of memory"),
        ("  timeoutEvalSeconds: 0", "p.yaml:4: policy names: timeoutEvalSeconds: the time limit must be above 0"),
        ("  exceptions:\n    - {name: x}", "p.yaml:5: policy names: exceptions[0]: missing key `reason`"),
        (
            "  exceptions:\n    - {name: x, reason: r, expires: soon}",
            "p.yaml:5: policy names: exceptions[0].expires: expected a day as YYYY-MM-DD",
        ),
        (
            "  rules:\n    - {apiGroups: [''], resources: [Pod]}",
            "p.yaml:5: policy names: rules[0].resources: `Pod` is not a resource",
        ),
        ("  rules:\n    - {apiGroups: [''], resources: [pods], operations: [create]}", "did you mean `CREATE`?"),
        ("  objectSelector:\n    matchExpressions: [{key: a, operator: In}]", "p.yaml:5: policy names: objectSelector"),
        (
            "  rules:\n    - {apiGroups: [core], resources: ['*']}",
            "p.yaml:5: policy names: rules[0].apiGroups: `core` is no",
        ),
        ("  rules: [{apiGroups: [example.com/v1], resources: [carts]}]", "`example.com/v1` is no API group"),
        ("  rules: [{apiGroups: [''], resources: [pods, jobs]}]", "did you mean `jobs` in the API group \"batch\"?"),
        ("  rules: [{apiGroups: [apps, v1], resources: [pods/exec]}]", "did you mean `pods` in the API group \"\"?"),
        ("  rules: [{apiGroups: [apps], resources: [deploymnets]}]", "did you mean `deployments`?"),
        ("  rules: [{apiGroups: ['*'], resources: [ingress]}]", "did you mean `ingresses`?"),
        ("  rules: [{apiGroups: [rbac.k8s.io], resources: [roles]}]", "the API group \"rbac.authorization.k8s.io\"?"),
        ("  rules: [{apiGroups: [networking.k8.io], resources: [ingresses]}]", "the API group \"networking.k8s.io\"?"),
        ("  rules: [{apiGroups: [''], resources: [pvc]}]", "`pvc` is not a resource"),
        ("  rules: [{apiGroups: [example.com], resources: ['cart*']}]", "`cart*` is not a resource"),
        ("  rules: [{apiGroups: [''], resources: [pods/exce]}]", "did you mean `exec`?"),
        (
            "b:\n  module: builtin:unique-fields\n  settings: {kinds: [{apiVersion: example.com, kind: Cart}], paths: [$.a]}",
            "lacks its version, as in `example.com/v1`",
        ),
        ("  exceptions: [{kind: service, reason: r}]", "did you mean `Service`?"),
        (
            "b:\n  module: builtin:unique-fields\n  settings: {kinds: [{apiVersion: v1, kind: ingress}], paths: [$.a]}",
            "p.yaml:6: policy b: settings: `ingress` matches nothing here; did you mean `Ingress` in the API group",
        ),
        ("names: {module: x}", "p.yaml:4: key `names` is given twice"),
        (
            "b:\n  module: builtin:unique-field",
            "p.yaml:5: policy b: unknown built-in `unique-field`; did you mean `unique-fields`?",
        ),
        ("b:\n  module: notes.txt", "p.yaml:5: policy b: cannot load notes.txt: it is not a WebAssembly module"),
        (
            "b:\n  module: builtin:naming-convention\n  settings:\n    prefx: a",
            "p.yaml:7: policy b: settings.prefx: unknown key `prefx`; did you mean `prefix`?",
        ),
        (
            "b:\n  module: builtin:naming-convention\n  settings:\n    kinds:\n      Pod: {pattern: '('}",
            "p.yaml:8: policy b: settings.kinds.Pod.pattern",
        ),
        ("a/b: {module: 'builtin:deployment-lock'}", "p.yaml:4: policy id \"a/b\""),
    ];
    for (more, message) in refusals {
        check(&format!("{NAMING}{more}\n"), "shop-a").exits(2).says(message);
    }
    check("# nothing yet\n", "shop-a").exits(2).says("defines no policy");
}

#[test]
fn custom_names_and_those_of_a_later_kubernetes_are_let_be() {
    for rule in [
        "apiGroups: [example.com], resources: [pod, deployments]",
        "apiGroups: ['', v1, apps], resources: [pods, 'deployments/*']",
        "apiGroups: [scheduling.k8s.io], resources: [workloads]",
        "apiGroups: ['*'], resources: [pads]",
        "apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers]",
    ] {
        check(&format!("{NAMING}  rules: [{{{rule}}}]"), "cart").exits(0);
    }
}

#[test]
fn rules_that_leave_a_module_nothing_draw_a_warning() {
    let narrowed =
        |operation| format!("{NAMING}  rules: [{{apiGroups: [''], resources: [pods], operations: [{operation}]}}]");
    check(&narrowed("UPDATE"), "cart").exits(0).says("policy names: its rules leave out all");
    check(&narrowed("CREATE"), "cart").exits(0).never_says("leave out");
}

#[test]
fn without_its_crd_a_kind_is_found_under_an_irregular_plural() {
    let scratch = Scratch::new();
    scratch
        .write("p.yaml", format!("{NAMING}  rules: [{{apiGroups: [example.com], resources: [eventbus, net-links]}}]"));
    for (kind, exit) in [("EventBus", 1), ("NetLink", 1), ("Link", 0)] {
        let object = json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "cart"}});
        scratch.run_with_stdin(&["check", "-", "-p", "p.yaml"], object.to_string()).exits(exit);
    }
}

#[test]
fn a_module_gets_nothing_unasked_and_the_refusal_gives_the_lines_to_add() {
    let entry = format!("p:\n  module: {}\n  settings: {{patches: true, reads: true}}\n", guest("misfit"));
    let refusal =
        check(&entry, "label").exits(2).says("allowedToMutate: true").says("- {apiVersion: v1, kind: ConfigMap}");
    let lines = refusal.stderr.split_once("add:\n").unwrap().1;
    check(&format!("{entry}{lines}"), "label").exits(0);
}

#[test]
fn a_modules_path_is_relative_to_the_policies_file() {
    let scratch = Scratch::new();
    scratch
        .write("conf/rule.wasm", std::fs::read(guest("misfit")).unwrap())
        .write("conf/p.yaml", "p: {module: rule.wasm}");
    scratch.write("a.json", config_map("a", "deny", json!({})).to_string());
    Ran::of(scratch.command(&["check", "a.json"]).env("USHER_POLICIES", "conf/p.yaml"))
        .exits(1)
        .says("denied on request");
}

#[test]
fn monitor_mode_warns_and_applies_no_patch() {
    check(&format!("{NAMING}  policyMode: monitor"), "cart")
        .exits(0)
        .says("warning[names]: ConfigMap name \"cart\" must start");
    let entry = |mode| {
        format!(
            "p: {{module: {}, settings: {{patches: true}}, allowedToMutate: true, policyMode: {mode}}}",
            guest("misfit")
        )
    };
    let mutate = |mode| {
        let object = config_map("a", "label", json!({})).to_string();
        Scratch::new().write("p.yaml", entry(mode)).run_with_stdin(&["mutate", "-", "-p", "p.yaml"], object).exits(0)
    };
    mutate("protect").says("patched");
    mutate("monitor").never_says("patched");
    check(&entry("monitor"), "panic").exits(0).says("warning[p]: policy p crashed");
}

#[test]
fn an_exception_stays_visible_and_stops_applying_when_it_expires() {
    let until = |day| {
        format!(
            "{NAMING}  exceptions: [{{kind: ConfigMap, namespace: legacy, name: 'old-*', reason: renamed soon, expires: {day}}}]"
        )
    };
    check(&until("2999-01-01"), "old-cart")
        .exits(0)
        .says("must start with")
        .says("excepted until 2999-01-01: renamed soon");
    check(&until("2999-01-01"), "new-cart").exits(1).never_says("renamed soon");
    check(&until("2020-01-01"), "old-cart").exits(1).says("its exception expired on 2020-01-01");
    check(&until("2020-01-01"), "shop-cart").exits(0).says("an exception expired on 2020-01-01");
}

#[test]
fn selectors_and_rules_choose_the_same_objects_offline_and_in_serve() {
    let namespace =
        |name, labels| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
    let objects = [
        config_map("prod", "a", json!({})),
        config_map("prod", "b", json!({"team": "x"})),
        config_map("dev", "c", json!({})),
    ];
    let narrowings = [
        ("namespaceSelector: {matchLabels: {tier: live}}", [false, false, true]),
        (
            "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [prod]}]}",
            [true, true, false],
        ),
        ("objectSelector: {matchExpressions: [{key: team, operator: Exists}]}", [true, false, true]),
        ("rules: [{apiGroups: [''], resources: [configmaps], operations: [CREATE]}]", [false; 3]),
        (
            "rules: [{apiGroups: ['*'], resources: [secrets]}, {apiGroups: ['*'], resources: ['*'], scope: Cluster}]",
            [true; 3],
        ),
    ];
    for (narrowing, allowed) in narrowings {
        let scratch = Scratch::new();
        scratch
            .write("p.yaml", format!("{NAMING}  {narrowing}"))
            .write("in.json", objects.each_ref().map(Value::to_string).concat());
        scratch
            .write("ns.json", format!("{}{}", namespace("prod", json!({"tier": "live"})), namespace("dev", json!({}))));
        let report = scratch.run(&["check", "in.json", "-p", "p.yaml", "--context", "ns.json", "-o", "json"]).json();
        assert_eq!([0, 1, 2].map(|n| report["results"][n]["allowed"] == true), allowed, "{narrowing}");
        let server = Server::start(scratch.command(&["serve", "-p", "p.yaml", "--context", "ns.json"]));
        let served =
            objects.each_ref().map(|object| server.ask("/validate", &review(object, &Value::Null))["allowed"] == true);
        assert_eq!(served, allowed, "{narrowing}");
    }
}

#[test]
fn a_selector_that_needs_an_unknown_namespace_is_an_error_that_names_it() {
    check(&format!("{NAMING}  namespaceSelector: {{matchLabels: {{tier: live}}}}"), "shop-a")
        .exits(2)
        .says("Namespace \"legacy\"");
    check(&format!("{NAMING}  namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: legacy}}}}"), "cart")
        .exits(1);
}

#[test]
fn mutated_config_never_crashes_the_loader() {
    let seed = format!(
        "{NAMING}  memoryLimit: 64Mi\n  timeoutEvalSeconds: 1\n  rules: [{{apiGroups: [''], resources: [pods]}}]\n  exceptions:\n    - {{name: 'a*', reason: r, expires: 2030-01-01}}\n"
    );
    // Only a built-in is loaded, as any other module could name a host.
    let names_only_builtins = |text: &Vec<u8>| {
        let text = String::from_utf8_lossy(text);
        text.matches("module").count() == text.matches("module: builtin:").count()
    };
    let scratch = Scratch::new();
    scratch.write("a.json", config_map("a", "shop-a", json!({})).to_string());
    let mut loaded = 0;
    for text in crate::support::mutations(seed.as_bytes(), 1500).filter(names_only_builtins) {
        let ran = scratch.write("p.yaml", &text).run(&["check", "-p", "p.yaml", "a.json"]);
        if [0, 1].contains(&ran.code) {
            loaded += 1;
        } else {
            ran.exits(2).says("p.yaml").never_says("panicked");
        }
    }
    assert!(loaded > 0, "no mutation got as far as a policy");
}

#[test]
fn a_subresource_in_rules_is_judged_or_refused() {
    let entry = |path: &str| {
        let settings =
            serde_json::json!({"kinds": [{"apiVersion": "apps/v1", "kind": "Deployment"}], "immutable": [path]});
        let rules = serde_json::json!([{"apiGroups": ["apps"], "resources": ["deployments", "deployments/scale"]}]);
        serde_json::json!({"frozen": {"module": "builtin:template-immutability", "settings": settings, "rules": rules}})
    };
    let scale = |replicas: u32| {
        let metadata = serde_json::json!({"namespace": "a", "name": "web"});
        serde_json::json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": {"replicas": replicas}})
    };
    let mut review = crate::support::review(&scale(5), &scale(2));
    review["request"]["subResource"] = "scale".into();
    review["request"]["resource"] = serde_json::json!({"group": "apps", "version": "v1", "resource": "deployments"});
    let run = |path| {
        let scratch = Scratch::new();
        scratch
            .write("p.json", entry(path).to_string())
            .run_with_stdin(&["review", "-", "-p", "p.json"], review.to_string())
    };
    run("$.spec.template")
        .exits(2)
        .says("rules[0].resources: with these settings the module does not judge `deployments/scale`");
    run("$.spec.replicas").exits(2).says("it must see the Deployment that is scaled, and usher has no cluster");
}

#[test]
fn an_exception_for_a_generate_name_covers_the_names_made_of_it() {
    let scratch = Scratch::new();
    let long = "m".repeat(60);
    let exceptions = format!("[{{name: migrate-, reason: a hook}}, {{name: {long}, reason: another}}]");
    scratch.write(
        "p.yaml",
        format!("names: {{module: 'builtin:naming-convention', settings: {{prefix: shop}}, exceptions: {exceptions}}}"),
    );
    let cut_short = format!("{}x7k2p", &long[..58]);
    for (name, prefix, code) in [
        ("migrate-x7k2p", "migrate-", 0),
        (&cut_short, &long, 0),
        ("migrate-x7k2p", "", 1),
        ("migrate-anything", "migrate-", 1),
    ] {
        let metadata = serde_json::json!({"namespace": "a", "name": name, "generateName": prefix});
        let job = serde_json::json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata});
        let review = crate::support::review(&job, &serde_json::Value::Null);
        scratch.run_with_stdin(&["review", "-", "-p", "p.yaml"], review.to_string()).exits(code);
    }
}

#[test]
fn the_default_policies_are_the_built_ins_that_load_without_settings() {
    let object = config_map("shop", "a", json!({})).to_string();
    let report = Scratch::new().run_with_stdin(&["check", "-", "-o", "json"], object).exits(0).json();
    for name in builtin_names() {
        let loads = check(&format!("p: {{module: 'builtin:{name}'}}"), "a").code == 0;
        assert_eq!(report["coverage"]["policies"].get(&name).is_some(), loads, "{name}");
    }
}
