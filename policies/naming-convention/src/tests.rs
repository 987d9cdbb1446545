use crate::settings::NamingConvention;
use crate::words::first_repeat;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn rule(settings: Value) -> Harness<NamingConvention> {
    Harness::new(settings).unwrap()
}

fn named(kind: &str, key: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {key: name}})
}

fn random_words(random: &mut fastrand::Rng, from: &[&'static str]) -> Vec<&'static str> {
    (0..random.usize(1..10)).map(|_| from[random.usize(..from.len())]).collect()
}

#[test]
fn bad_settings_are_refused_at_their_field() {
    for (settings, start) in [
        (json!({"prefx": "a"}), "prefx: unknown field"),
        (json!({"resourceType": "deny"}), "resourceType: unknown variant"),
        (json!({"components": ["a", ""]}), "components[1]: must hold a word"),
        (json!({"forbiddenWords": ["a-b"]}), "forbiddenWords[0]: must be one word"),
        (json!({"exempt": ["Secret"]}), "exempt[0]: must be Kind/name"),
        (json!({"kinds": {"Job": {"prefix": "a"}}}), "kinds.Job.prefix: unknown field"),
        (json!({"kinds": {"Job": {"pattern": "(?=a)b"}}}), "kinds.Job.pattern: invalid pattern"),
        (json!({"kinds": {"Job": {"pattern": "a)|(b"}}}), "kinds.Job.pattern: invalid pattern"),
    ] {
        let error = Harness::<NamingConvention>::new(settings).err().unwrap().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn only_settings_that_restrict_can_deny() {
    let can_deny = |settings: Value| NamingConvention::deserialize(settings).unwrap().can_deny();
    assert!(!can_deny(json!({})));
    assert!(!can_deny(json!({"prefix": "", "exempt": ["*/a"], "kinds": {"Job": {"typeWords": ["task"]}}})));
    assert!(can_deny(json!({"repeatedWords": "deny"})));
    assert!(can_deny(json!({"kinds": {"Job": {"pattern": "a"}}})));
}

#[test]
fn every_check_reports_once_in_order_at_the_judged_field() {
    let rule = rule(json!({"prefix": "p", "components": ["c"], "forbiddenWords": ["x", "y"], "resourceType": "forbid",
        "repeatedWords": "deny", "maxLength": 5, "kinds": {"Job": {"pattern": "z"}}}));
    let verdict = rule.create(&named("Job", "generateName", "y-x-job-job-"));
    let expected = [
        "must start with \"p-\"",
        "must name a component: c",
        "must not contain the word \"y\"",
        "must not contain its resource type \"job\"",
        "repeats \"job\"",
        "is 17 characters long, the limit is 5",
        "must match z",
    ];
    assert_eq!(verdict.errors(), expected.map(|text| format!("Job name \"y-x-job-job-\" {text}")));
    assert_eq!(verdict.fields(), ["metadata.generateName"; 7]);
    assert_eq!(rule.create(&named("Pod", "name", "p")).fields(), ["metadata.name"]);
}

#[test]
fn an_empty_name_is_not_suggested() {
    let verdict = rule(json!({"resourceType": "forbid"})).create(&named("Job", "generateName", "job-"));
    assert_eq!(verdict.errors(), ["Job name \"job-\" must not contain its resource type \"job\""]);
}

#[test]
fn a_name_that_the_kind_does_not_allow_is_not_suggested() {
    let rule = rule(json!({"prefix": "a", "resourceType": "forbid"}));
    let suggests = |api_version: &str, kind: &str, key: &str, name: &str| {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {key: name}});
        rule.create(&object).errors()[0].contains("; try ")
    };
    for (api_version, kind, limit) in [
        ("v1", "Service", 63),
        ("v1", "ConfigMap", 253),
        ("batch/v1", "Job", 63),
        ("batch/v1", "CronJob", 52),
        ("apps/v1", "StatefulSet", 52),
    ] {
        for (key, added) in [("name", 2), ("generateName", 7)] {
            assert!(suggests(api_version, kind, key, &"x".repeat(limit - added)), "{kind}");
            assert!(!suggests(api_version, kind, key, &"x".repeat(limit - added + 1)), "{kind}");
        }
    }
    assert!(!suggests("v1", "Service", "name", "b.c") && suggests("v1", "Secret", "name", "b.c"));
    assert!(!suggests("v1", "Secret", "name", "b.-secret") && !suggests("v1", "Secret", "name", "B"));
    assert!(suggests("rbac.authorization.k8s.io/v1", "Role", "name", "b:C"));
}

#[test]
fn a_name_that_is_taken_or_that_another_would_take_is_not_suggested() {
    let settings =
        json!({"prefix": "acme", "components": ["api"], "forbiddenWords": ["old"], "resourceType": "forbid"});
    let suggests = |kind: &str, other: &str| {
        let rule = rule(settings.clone()).store(&named(kind, "name", other)).unwrap();
        let own = named("ConfigMap", "name", "web-cm");
        rule.store(&own).unwrap().create(&own).errors()[0].ends_with("; try \"acme-api-web\"")
    };
    for other in ["acme-api-web", "web", "api-web-config-map", "acme-web-map", "acme-api-configmap-web", "old-web"] {
        assert!(!suggests("ConfigMap", other) && suggests("Secret", other), "{other}");
    }
    assert!(suggests("ConfigMap", "web-2"));

    let rule = rule(json!({"resourceType": "forbid"}));
    for (kind, name) in [("ServiceAccount", "default-sa"), ("ClusterRole", "admin-role"), ("Service", "svc-1")] {
        assert!(!rule.create(&named(kind, "name", name)).errors()[0].contains("; try "), "{name}");
    }
}

#[test]
fn a_suggestion_has_no_finding_of_its_own() {
    let vocabulary = ["klm", "api", "web", "kyma", "service", "svc", "webhook", "account", "0", ""];
    let mut random = fastrand::Rng::with_seed(1);
    let mut suggestions = 0;
    for _ in 0..2000 {
        let rule = rule(json!({"prefix": "klm", "components": ["api", "api-web"], "forbiddenWords": ["kyma"],
            "resourceType": random.choice(["ignore", "forbid", "require"]), "maxLength": 40}));
        let kind = random.choice(["Service", "ServiceAccount"]).unwrap();
        let key = random.choice(["name", "generateName"]).unwrap();
        let verdict = rule.create(&named(kind, key, &random_words(&mut random, &vocabulary).join("-")));
        if let Some((_, advice)) = verdict.errors().first().and_then(|message| message.split_once("; try ")) {
            suggestions += 1;
            assert!(rule.create(&named(kind, key, advice.trim_matches('"'))).fields().is_empty(), "{advice}");
        }
    }
    assert!(suggestions > 500, "{suggestions}");
}

#[test]
fn the_search_for_repeats_agrees_with_trying_every_run() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let words = random_words(&mut random, &["a", "b", "0", "1", ""]);
        let mut runs = (0..words.len()).flat_map(|start| (start + 1..words.len()).map(move |end| start..end));
        let expected = runs.find(|run| {
            let run_words = &words[run.clone()];
            words[run.end..].starts_with(run_words) && run_words.concat().contains(['a', 'b'])
        });
        assert_eq!(first_repeat(&words), expected, "{words:?}");
    }
}

#[test]
fn a_huge_name_is_still_judged() {
    let rule = rule(json!({"resourceType": "forbid", "repeatedWords": "deny"}));
    for filler in ["0-", "-"] {
        let verdict = rule.create(&named("Role", "name", &format!("{}a-role-role", filler.repeat(100_000))));
        assert_eq!(verdict.errors().len(), 2);
    }
}

#[test]
fn a_name_is_skipped_only_from_the_user_that_derives_it() {
    let claim = |name| named("PersistentVolumeClaim", "name", name);
    let chart = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmChart", "metadata": {"name": "a-b"}});
    let stateful_sets = "system:serviceaccount:kube-system:statefulset-controller";
    for (user, object, allowed) in [
        (stateful_sets, claim("data-db-0"), true),
        ("system:kube-controller-manager", claim("data-db-12"), true),
        (stateful_sets, claim("data-db"), false),
        ("system:serviceaccount:shop:statefulset-controller", claim("data-db-0"), false),
        ("system:serviceaccount:kube-system:deployer", claim("data-db-0"), false),
        ("system:node:worker", named("Pod", "name", "etcd-worker"), true),
        ("system:apiserver", named("ConfigMap", "name", "extension-apiserver-authentication"), true),
        ("system:admin", named("ConfigMap", "name", "web"), false),
        ("system:serviceaccount:flux-system:helm-controller", chart.clone(), true),
        ("system:serviceaccount:flux-system:kustomize-controller", chart, false),
        ("system:serviceaccount:flux-system:helm-controller", named("Service", "name", "web"), false),
    ] {
        let rule = rule(json!({"prefix": "shop"})).as_user(json!({"username": user}));
        assert_eq!(rule.create(&object).allowed(), allowed, "{user}: {object}");
    }
}
