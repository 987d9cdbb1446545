//! Generated policies and objects, judged by a real API server and by usher.

use super::generate::{CUSTOM_GROUP, Case, Generator, fixtures};
use super::{GROUP, mutating, rules, stream, validating, with};
use crate::support::{Cluster, Scratch, review, size, wait_until};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use usher_core::object::likely_plural;

const FLAGS: [&str; 2] =
    ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];

/// The API server matches each write against all policies, so they are installed this many at a time.
const BATCH: usize = 200;

#[test]
fn generated_policies_give_the_api_servers_verdict_code_and_text() {
    let Some(cluster) = Cluster::start_with(&FLAGS) else { return };
    let roots = reqwest::Certificate::from_pem_bundle(&cluster.authority).unwrap();
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only(roots).build().unwrap();
    let mut trial = Trial { cluster, client, dir: Scratch::new(), tally: BTreeMap::new(), differences: Vec::new() };
    fixtures().iter().for_each(|fixture| drop(trial.cluster.create(&collection(fixture), fixture)));
    trial.await_policies("start");

    let seed = std::env::var("USHER_TEST_SEED").map_or(14, |seed| seed.parse().unwrap());
    let mut generator = Generator(fastrand::Rng::with_seed(seed));
    let cases: Vec<Case> = (0..size(120, 2000)).map(|number| generator.case(number)).collect();
    cases.chunks(BATCH).for_each(|batch| trial.run(batch));
    eprintln!("{} cases with seed {seed}: {:?}", cases.len(), trial.tally);
    assert!(trial.differences.is_empty(), "{} differ:\n{}", trial.differences.len(), trial.differences.join("\n\n"));
    for outcome in ["allowed", "mutated", "warned", "denied with 403", "denied with 422", "refused"] {
        assert!(trial.tally.contains_key(outcome), "no case was {outcome}");
    }
}

fn collection(object: &Value) -> String {
    let (api_version, namespace) = (object["apiVersion"].as_str().unwrap(), object["metadata"]["namespace"].as_str());
    let root = if api_version == "v1" { "api" } else { "apis" };
    let place = namespace.map(|it| format!("namespaces/{it}/")).unwrap_or_default();
    format!("/{root}/{api_version}/{place}{}", likely_plural(object["kind"].as_str().unwrap()))
}

struct Reply {
    code: u16,
    body: Value,
    warnings: BTreeSet<String>,
}

struct Trial {
    cluster: Cluster,
    client: reqwest::blocking::Client,
    dir: Scratch,
    tally: BTreeMap<String, usize>,
    differences: Vec<String>,
}

/// What usher makes of a case.
struct Prediction {
    errors: Vec<String>,
    warnings: BTreeSet<String>,
    /// What the API server, with no policy, makes of the object with usher's patch.
    object: Value,
    /// The same of the case's own object.
    unmutated: Value,
}

impl Trial {
    fn run(&mut self, batch: &[Case]) {
        let cases: Vec<&Case> = batch.iter().filter(|case| self.is_valid(case)).collect();
        let store = |case: &&Case| Some(self.cluster.create(&case.collection, case.old.as_ref()?));
        let stored: Vec<Option<Value>> = cases.iter().map(store).collect();
        let predictions = self.predict(&cases, &stored);
        cases.iter().flat_map(|case| &case.manifests).for_each(|it| drop(self.cluster.create(&collection(it), it)));
        self.await_policies(&batch[0].name);
        for ((case, old), prediction) in cases.iter().zip(&stored).zip(&predictions) {
            let reply = self.dry_run(case, &case.object, old.as_ref());
            if let Err(difference) = self.compare(case, old.as_ref(), &reply, prediction) {
                self.differences.push(format!(
                    "{}: {difference}\n{}\n{}",
                    case.name,
                    case.object,
                    json!(case.manifests)
                ));
            }
        }
        for resource in ["v1/validatingadmissionpolic", "v1beta1/mutatingadmissionpolic"] {
            for ending in ["ybindings", "ies"] {
                self.cluster.request(Method::DELETE, &format!("/apis/{GROUP}/{resource}{ending}"), &Value::Null);
            }
        }
    }

    /// usher must refuse to load what the API server refuses to store.
    fn is_valid(&mut self, case: &Case) -> bool {
        let try_create = |it: &Value| self.cluster.request(Method::POST, &format!("{}?dryRun=All", collection(it)), it);
        let Some((_, status)) = case.manifests.iter().map(try_create).find(|(code, _)| *code != 201) else {
            return true;
        };
        *self.tally.entry("refused".to_owned()).or_default() += 1;
        self.dir.write("one.yaml", stream(&case.manifests)).write("object.json", case.object.to_string());
        let ran = self.dir.run(&["check", "--policies", "one.yaml", "object.json"]);
        if ran.code != 2 || !ran.stderr.contains("one.yaml:") {
            self.differences.push(format!("{}: usher loads what is refused with {}", case.name, status["message"]));
        }
        false
    }

    fn predict(&self, cases: &[&Case], stored: &[Option<Value>]) -> Vec<Prediction> {
        self.dir.write("p.yaml", stream(cases.iter().flat_map(|case| &case.manifests)));
        self.dir.write("in.yaml", stream(cases.iter().map(|case| &case.object)));
        self.dir.write("context.yaml", stream(fixtures().iter().chain(stored.iter().flatten())));
        let report =
            self.dir.run(&["check", "-o", "json", "-p", "p.yaml", "--context", "context.yaml", "in.yaml"]).json();
        assert_eq!(report["errors"], json!([]));
        let predict = |(case, old): (&&Case, &Option<Value>)| {
            let result = report["results"].as_array().unwrap().iter().find(|it| it["name"] == case.name).unwrap();
            let said = |severity: &'static str| {
                let findings =
                    result["findings"].as_array().unwrap().iter().filter(move |it| it["severity"] == severity);
                findings.map(|it| it["message"].as_str().unwrap().to_owned())
            };
            let unmutated = self.dry_run(case, &case.object, old.as_ref()).body;
            let (mut patched, patch) = (stable(&unmutated), json_patch::Patch::deserialize(&result["patch"]).unwrap());
            json_patch::patch(&mut patched, &patch).unwrap();
            Prediction {
                errors: said("error").collect(),
                // The others are usher's own: of an audit, or of a param that is not among the files.
                warnings: said("warning").filter(|it| it.starts_with("Validation failed")).collect(),
                object: self.dry_run(case, &patched, old.as_ref()).body,
                unmutated,
            }
        };
        cases.iter().zip(stored).map(predict).collect()
    }

    fn compare(&mut self, case: &Case, old: Option<&Value>, reply: &Reply, usher: &Prediction) -> Result<(), String> {
        let (is_allowed, message) = (reply.code < 300, reply.body["message"].as_str().unwrap_or_default());
        let outcome = match is_allowed {
            false => format!("denied with {}", reply.code),
            true if stable(&reply.body) != stable(&usher.unmutated) => "mutated".to_owned(),
            true => (if reply.warnings.is_empty() { "allowed" } else { "warned" }).to_owned(),
        };
        *self.tally.entry(outcome).or_default() += 1;
        let differ = |what: &str, theirs: &dyn std::fmt::Debug, ours: &dyn std::fmt::Debug| {
            Err(format!("{what}\n  server: {theirs:?}\n  usher:  {ours:?}"))
        };
        // The API server reports one denial, and the order of several bindings or params is open.
        let validating = case.manifests.iter().filter(|it| it["kind"] == "ValidatingAdmissionPolicyBinding");
        let is_ordered =
            validating.clone().count() < 2 && validating.clone().all(|it| it["spec"]["paramRef"]["selector"].is_null());
        let mut candidates = usher.errors.iter().take(if is_ordered { 1 } else { usize::MAX });
        if if is_allowed { !usher.errors.is_empty() } else { !candidates.any(|it| it == message) } {
            return differ("the verdict", &(reply.code, message), &usher.errors);
        }
        // After a denial in the mutating phase, usher still validates.
        if (is_allowed || message.contains(" is forbidden: ")) && reply.warnings != usher.warnings {
            return differ("the warnings", &reply.warnings, &usher.warnings);
        }
        if is_allowed {
            let [theirs, ours] = [&reply.body, &usher.object].map(|it| stable(it).to_string());
            return if theirs == ours { Ok(()) } else { differ("the object", &theirs, &ours) };
        }
        // Only a review has a code.
        let is_by_mutation = !message.contains(" is forbidden: ") && old.is_none();
        let object = if is_by_mutation { stable(&usher.unmutated) } else { usher.unmutated.clone() };
        let mut request = review(&object, old.unwrap_or(&Value::Null));
        request["request"]["requestKind"] = request["request"]["kind"].clone();
        self.dir
            .write("one.yaml", stream(case.manifests.iter().chain(&fixtures()[..1])))
            .write("review.json", request.to_string());
        let answer =
            self.dir.run(&["review", "--policies", "one.yaml", "--context", "context.yaml", "review.json"]).json();
        let status = &answer["response"]["status"];
        let is_same_denial = status["details"]["causes"][0]["message"] == message;
        if status["code"] == reply.code || !is_ordered && !is_same_denial {
            Ok(())
        } else {
            differ("the code", &reply.code, status)
        }
    }

    fn dry_run(&self, case: &Case, object: &Value, old: Option<&Value>) -> Reply {
        let url = format!("{}{}", self.cluster.url, case.collection);
        let request = match old {
            Some(old) => {
                // As after an apply, the object keeps its identity.
                let kept = ["resourceVersion", "uid", "creationTimestamp"].map(|key| (key, &old["metadata"][key]));
                let version = json!({"metadata": BTreeMap::from(kept)});
                self.client.put(format!("{url}/{}?dryRun=All", case.name)).json(&with(object.clone(), version))
            }
            None => self.client.post(format!("{url}?dryRun=All")).json(object),
        };
        let response = request.bearer_auth(&self.cluster.token).send().unwrap();
        let headers = response.headers().get_all("warning").iter().map(|it| it.to_str().unwrap());
        let warnings = headers.map(|it| serde_json::from_str::<String>(it.strip_prefix("299 - ").unwrap()).unwrap());
        let warnings = warnings.filter(|it| it.starts_with("Validation failed")).collect();
        Reply { warnings, code: response.status().as_u16(), body: response.json().unwrap() }
    }

    /// Installs one more policy of each kind, and waits until they work. By then so do all earlier ones, and the API server
    /// knows the custom kind's schema.
    fn await_policies(&self, name: &str) {
        let on_widgets = json!({"matchConstraints": with(rules(CUSTOM_GROUP, "widgets"), json!({"objectSelector": {"matchLabels": {"probe": name}}}))});
        let labelling =
            mutating(&format!("probe-{name}"), "Object{spec: Object.spec{colour: 'seen'}}", on_widgets.clone());
        let mut denying =
            validating("!has(object.spec.colour)", on_widgets, json!({"policyName": format!("probe-{name}")}));
        denying.iter_mut().for_each(|it| it["metadata"]["name"] = format!("probe-{name}").into());
        labelling.iter().chain(&denying).for_each(|it| drop(self.cluster.create(&collection(it), it)));
        let metadata = json!({"name": "probe", "namespace": "bare", "labels": {"probe": name}});
        let probe =
            json!({"apiVersion": format!("{CUSTOM_GROUP}/v1"), "kind": "Widget", "metadata": metadata, "spec": {}});
        for version in ["v1", "v2"] {
            let probe = with(probe.clone(), json!({"apiVersion": format!("{CUSTOM_GROUP}/{version}")}));
            let path = format!("{}?dryRun=All", collection(&probe));
            wait_until("the policies are in force", || self.cluster.request(Method::POST, &path, &probe).0 == 422);
        }
    }
}

/// Without what differs between two dry runs.
fn stable(object: &Value) -> Value {
    with(object.clone(), json!({"metadata": {"uid": null, "creationTimestamp": null, "managedFields": null}}))
}
