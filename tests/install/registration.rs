//! The webhooks that usher keeps for itself, and what works without it.

use super::site::{GROUP, POLICIES, SECRET, SYSTEM, Site, WIDGETS, configuration, forbidding, unique, widget, with};
use crate::cluster::fleet::{Reply, metric};
use crate::support::wait_until;
use reqwest::Method;
use serde_json::{Value, json};

fn policies() -> Value {
    json!({
        "names": forbidding("old"),
        "keys": unique("Widget"),
        "mice": with(unique("Mouse"), "namespaceSelector", json!({"matchLabels": {"team": "a"}})),
        "defaults": {"module": "builtin:nodeset-defaults"},
        "inventory": {"module": "builtin:operator-inventory", "policyMode": "monitor"},
    })
}

fn add(site: &Site, policies: &Value) {
    site.add(site.serve(&["--policies", site.cluster.file(policies.to_string()).to_str().unwrap()]));
}

/// Each rule, with how its webhook fails and whether that has side effects.
fn summary(site: &Site, phase: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for webhook in site.webhooks(phase) {
        for rule in webhook["rules"].as_array().unwrap() {
            let parts = [&webhook["failurePolicy"], &webhook["sideEffects"], &rule["resources"], &rule["operations"]];
            lines.push(parts.map(Value::to_string).join(" ").replace(['"', '[', ']'], ""));
        }
    }
    lines.sort();
    lines
}

#[test]
fn registers_narrow_webhooks_that_lock_nothing_out() {
    let Some(site) = Site::start() else { return };
    site.install_crd();
    (0..2).for_each(|_| add(&site, &policies()));
    assert_eq!(summary(&site, "mutating"), ["Fail None openstackdataplanenodesets CREATE,UPDATE"]);
    let expected = [
        "Fail NoneOnDryRun * CREATE",
        "Fail NoneOnDryRun mouses UPDATE",
        "Fail NoneOnDryRun widgets UPDATE",
        "Ignore None clusterserviceversions CREATE,UPDATE",
    ];
    assert_eq!(summary(&site, "validating"), expected);
    site.wait_for_denial("old-one");

    follows_discovery(&site);
    claims_only_what_every_policy_allows(&site);
    repairs_drift(&site);
    agrees_during_a_rolling_change(&site);
    rotates_with_no_failed_call(&site);
    site.retire_all();
    essentials_work_while_it_is_down(&site);
}

fn follows_discovery(site: &Site) {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": GROUP, "scope": "Namespaced", "names": {"kind": "Mouse", "plural": "mice"}, "versions": versions});
    let definition = json!({"metadata": {"name": format!("mice.{GROUP}")}, "spec": spec});
    site.cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    let selecting = || site.webhooks("validating").into_iter().find(|it| it["rules"][0]["resources"][0] == "mice");
    wait_until("the rule has the resource's real name", || selecting().is_some());
    let terms = selecting().unwrap()["namespaceSelector"]["matchExpressions"].take();
    assert_eq!(terms[1], json!({"key": "team", "operator": "In", "values": ["a"]}));
}

fn claims_only_what_every_policy_allows(site: &Site) {
    site.cluster.install_kind(GROUP, "Widget");
    site.post(WIDGETS, &widget("old-widget", "k")).denies("old");
    site.post(WIDGETS, &widget("first", "k")).succeeds();
    site.post(WIDGETS, &widget("second", "k")).denies("first");
}

fn repairs_drift(site: &Site) {
    let path = configuration("validating");
    wait_until("the replicas agree", || !summary(site, "validating").iter().any(|line| line.contains("mouses")));
    let before = summary(site, "validating");
    let mut weakened = site.webhooks("validating");
    weakened[0]["failurePolicy"] = "Ignore".into();
    Reply::from(site.cluster.request(Method::PATCH, &path, &json!({"webhooks": weakened}))).succeeds();
    wait_until("the edit is undone", || summary(site, "validating") == before);
    site.delete(&path);
    wait_until("it is made again", || summary(site, "validating") == before);
    site.wait_for_denial("old-one");
}

fn agrees_during_a_rolling_change(site: &Site) {
    // Leases are named outright, which must not bring them before the wildcard as well.
    let leases = json!([{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "operations": ["CREATE"]}]);
    let wanted = json!({"names": forbidding("old"), "gadgets": unique("Gadget"), "leases": with(forbidding("x"), "rules", leases)});
    let registers = |resource: &str| summary(site, "validating").iter().any(|line| line.contains(resource));
    add(site, &wanted);
    site.retire();
    assert!(registers("gadgets") && registers("widgets") && registers("leases"));
    site.assert_at_rest(&configuration("validating"));

    // One that is killed cannot say goodbye.
    let killed = site.replicas.lock().remove(0);
    site.front.endpoints.lock().retain(|address| *address != killed.address);
    drop(killed);
    let lease = json!({"metadata": {"name": "old-one"}});
    let path = "/apis/coordination.k8s.io/v1/namespaces/default/leases?dryRun=All";
    wait_until("the wildcard lets a Lease by", || site.post(path, &lease).is_ok());
    add(site, &json!({"names": forbidding("old"), "gadgets": unique("Gadget")}));
    site.retire();
    add(site, &json!({"names": forbidding("old"), "gadgets": unique("Gadget")}));
    wait_until("the old rules have gone", || !registers("widgets") && !registers("leases"));
    assert!(site.webhooks("mutating").is_empty());
    site.wait_for_denial("old-one");
}

fn rotates_with_no_failed_call(site: &Site) {
    let bundle = || site.webhooks("validating")[0]["clientConfig"]["caBundle"].clone();
    let authority = || site.cluster.request(Method::GET, SECRET, &Value::Null).1["data"]["ca.crt"].take();
    let old = bundle();
    assert_eq!(old, authority(), "the replicas share one authority");
    site.delete(SECRET);
    wait_until("only the new authority is trusted", || {
        site.try_name("default", "fine").succeeds();
        bundle() != old && bundle() == authority()
    });
    site.try_name("default", "old-one").denies("old");
    for server in site.replicas.lock().iter() {
        assert_eq!(metric(server, "usher_certificate_loads_total"), Some(2.0));
    }
}

fn essentials_work_while_it_is_down(site: &Site) {
    let refusal = site.try_name("default", "fine");
    assert!(refusal.message.contains("failed calling webhook"), "{refusal:?}");

    let named = json!({"metadata": {"name": "old-one"}});
    let service = with(named.clone(), "spec", json!({"ports": [{"port": 53}]}));
    let event = with(named.clone(), "involvedObject", json!({"kind": "Pod", "name": "p", "namespace": "default"}));
    let access = json!({"spec": {"user": "someone", "nonResourceAttributes": {"path": "/", "verb": "get"}}});
    for (path, object) in [
        ("/api/v1/nodes", &named),
        ("/apis/coordination.k8s.io/v1/namespaces/default/leases", &named),
        ("/api/v1/namespaces/default/events", &event),
        ("/apis/authentication.k8s.io/v1/tokenreviews", &json!({"spec": {"token": "any"}})),
        ("/apis/authorization.k8s.io/v1/subjectaccessreviews", &access),
        ("/api/v1/namespaces/kube-system/services", &service),
    ] {
        site.post(path, object).succeeds();
    }
    site.try_name("kube-system", "old-one").succeeds();
    site.try_name(SYSTEM, "old-one").succeeds();
    site.declare("repair", &forbidding("x"));
    site.delete(&format!("{POLICIES}/repair"));

    let kinds = "validatingwebhookconfiguration,mutatingwebhookconfiguration";
    site.cluster.kubectl(&["delete", kinds, "usher-system.usher.dev"]).exits(0);
    wait_until("the way out has worked", || site.try_name("default", "old-one").is_ok());
}
