//! A real API server, and usher's model of it with the same stored objects.

use crate::support::{Cluster, Scratch, repo, wait_until};
use reqwest::Method;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::Receiver;
use usher_apiserver::{ApiServer, Refusal};
use usher_core::object::{self, Object};

pub struct Server {
    cluster: Cluster,
    pub model: ApiServer,
    stored: Vec<Object>,
    /// Discovery's answer for each `apiVersion`.
    resources: RefCell<HashMap<String, Value>>,
    audit_log: RefCell<BufReader<File>>,
    shown: Receiver<Value>,
    _dir: Scratch,
}

pub fn parse(value: &Value) -> Object {
    Object::parse(value.to_string().into()).unwrap()
}

pub fn tree(json: &str) -> Value {
    object::tree(json).unwrap()
}

impl Server {
    pub fn start() -> Option<Self> {
        let dir = Scratch::new();
        let cluster = Cluster::start_with(&[
            "--allow-privileged",
            "--enable-admission-plugins=ServiceAccount",
            "--runtime-config=api/all=true",
            "--audit-log-maxsize=10000",
            &format!("--audit-policy-file={}", repo("tests/defaults/audit-policy.yaml").display()),
            &format!("--audit-log-path={}", dir.path("audit.log").display()),
        ])?;
        let audit_log = BufReader::new(File::open(dir.path("audit.log")).unwrap()).into();
        let (model, stored, resources) = Default::default();
        let server =
            Self { shown: super::webhook::register(&cluster), cluster, model, stored, resources, audit_log, _dir: dir };
        let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe"}});
        wait_until("the webhook is called", || !server.dry_run(Method::POST, &probe).unwrap().is_empty());
        Some(server)
    }

    /// Leaves out what the server refuses.
    pub fn store(&mut self, objects: impl IntoIterator<Item = Value>) {
        let mut created = Vec::new();
        for object in objects {
            if self.write(Method::POST, &object, "").is_ok() {
                self.stored.push(parse(&object));
                created.push(object);
            }
        }
        for crd in created.iter().filter(|it| it["kind"] == "CustomResourceDefinition").map(|it| &it["spec"]) {
            for version in crd["versions"].as_array().unwrap().iter().filter(|it| it["served"] == true) {
                let api_version = format!("{}/{}", crd["group"].as_str().unwrap(), version["name"].as_str().unwrap());
                wait_until("the kind is served", || {
                    self.resources.borrow_mut().remove(&api_version);
                    self.resource(&json!({"apiVersion": api_version, "kind": crd["names"]["kind"]})).is_some()
                });
            }
        }
        self.model = ApiServer::from_objects(&self.stored);
    }

    /// The URL of an object's collection, and whether it is namespaced. `None` if the kind is not served.
    pub fn resource(&self, object: &Value) -> Option<(String, bool)> {
        let api_version = object["apiVersion"].as_str()?;
        let root = format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" });
        let mut resources = self.resources.borrow_mut();
        let discover = || self.cluster.request(Method::GET, &root, &Value::Null).1;
        let all = resources.entry(api_version.to_owned()).or_insert_with(discover)["resources"].as_array()?;
        let resource = all.iter().find(|it| it["kind"] == object["kind"] && !it["name"].to_string().contains('/'))?;
        let (plural, is_namespaced) = (resource["name"].as_str()?, resource["namespaced"] == true);
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        let scope = if is_namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        Some((format!("{root}{scope}/{plural}"), is_namespaced))
    }

    /// The answer, or the status of a refusal.
    pub fn write(&self, method: Method, object: &Value, query: &str) -> Result<Value, Value> {
        let (mut url, _) = self.resource(object).ok_or_else(|| json!({"code": 404}))?;
        if method != Method::POST {
            url = format!("{url}/{}", object["metadata"]["name"].as_str().unwrap_or_default());
        }
        let (status, answer) = self.cluster.request(method, &format!("{url}?{query}"), object);
        if status / 100 == 2 { Ok(answer) } else { Err(answer) }
    }

    /// An object as the server has decoded it, which its audit log shows whether the object is valid or not.
    pub fn decode(&self, object: &Value) -> Option<Value> {
        let marker = format!("fieldManager=probe-{}-", fastrand::u64(..));
        let _ = self.write(Method::POST, object, &format!("dryRun=All&{marker}"));
        let (mut log, mut line) = (self.audit_log.borrow_mut(), String::new());
        wait_until("the request is in the audit log", || {
            while log.read_line(&mut line).unwrap() > 0 && line.ends_with('\n') {
                if line.contains(&marker) {
                    return true;
                }
                line.clear();
            }
            false
        });
        tree(&line).get("requestObject").cloned()
    }

    /// What a validating webhook is shown in a dry run, in each version. For the kinds that no webhook sees, the answer.
    pub fn dry_run(&self, method: Method, object: &Value) -> Result<Vec<Value>, Value> {
        self.shown.try_iter().for_each(drop);
        let answer = self.write(method, object, "dryRun=All")?;
        let is_exempt = object["apiVersion"].as_str().is_some_and(|it| it.starts_with("admissionregistration.k8s.io/"));
        let versions: HashMap<_, _> = self.shown.try_iter().map(|it| (it["apiVersion"].clone(), it)).collect();
        Ok(if is_exempt { vec![answer] } else { versions.into_values().collect() })
    }

    /// What the model says that a validating webhook is shown.
    pub fn predict(&self, object: &Value, old: Option<&Value>, api_version: &Value) -> Result<Value, Refusal> {
        let (mut object, old) = (parse(object), old.map(parse));
        object.json = self.model.receive(&object, old.as_ref())?.json;
        object.json = self.model.schemas.prepare(&object, old.as_ref())?;
        Ok(self.model.schemas.convert(&object, api_version.as_str().unwrap()).map_or(Value::Null, |it| tree(&it.json)))
    }
}
