//! Random policies, each with an object. A label keeps every policy to its own object.

use super::{config_map, manifest, namespace, with};
use fastrand::Rng;
use serde_json::{Value, json};

pub const CUSTOM_GROUP: &str = "differential.usher.test";

pub struct Case {
    pub name: String,
    pub object: Value,
    /// It makes the write an update.
    pub old: Option<Value>,
    /// Its path in the API.
    pub collection: String,
    pub manifests: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
struct Kind {
    group: &'static str,
    versions: &'static [&'static str],
    kind: &'static str,
    resource: &'static str,
    is_namespaced: bool,
}

const fn kind(
    group: &'static str,
    versions: &'static [&'static str],
    kind: &'static str,
    resource: &'static str,
) -> Kind {
    Kind { group, versions, kind, resource, is_namespaced: true }
}

/// No workload is among them, as usher would also judge its Pods. A PodTemplate has the same fields and defaults.
const KINDS: [Kind; 8] = [
    kind("", &["v1"], "PodTemplate", "podtemplates"),
    kind("", &["v1"], "PodTemplate", "podtemplates"),
    kind("", &["v1"], "PodTemplate", "podtemplates"),
    kind("", &["v1"], "ConfigMap", "configmaps"),
    kind("autoscaling", &["v1", "v2"], "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    kind(CUSTOM_GROUP, &["v1", "v2"], "Widget", "widgets"),
    Kind { is_namespaced: false, ..kind("", &["v1"], "Namespace", "namespaces") },
    Kind { is_namespaced: false, ..kind("rbac.authorization.k8s.io", &["v1"], "ClusterRole", "clusterroles") },
];

/// One expression on each line, under the kind that it is about. `*` is for any kind, and `params` needs a param.
const VALIDATIONS: &str = include_str!("validations.txt");
const MUTATIONS: &str = include_str!("mutations.txt");

const MESSAGES: [&str; 7] = [
    "'no to ' + string(object.metadata.name)",
    "' %s in %s '.format([object.kind, request.operation])",
    "'tier ' + string(object.metadata.labels.tier)",
    "'two\\nlines'",
    "''",
    "string(size(object.metadata.labels)) + ' labels'",
    "'as ' + request.kind.version + ', sent as ' + request.requestKind.version",
];

/// The Namespaces, params and CRD that all cases share, each after those that it needs.
pub fn fixtures() -> Vec<Value> {
    let labelled = |object, set: &str| with(object, json!({"metadata": {"labels": {"set": set}}}));
    let role = |name: &str, limit: &str| {
        let metadata = json!({"name": name, "annotations": {"limit": limit}});
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata})
    };
    let param = |namespace, name, limit: &str| {
        with(config_map(namespace, name, json!({"a": "b"})), json!({"metadata": {"annotations": {"limit": limit}}}))
    };
    let string = json!({"type": "string"});
    let part = json!({"type": "object", "required": ["id"], "properties": {"id": string, "count": {"type": "integer", "default": 1}}});
    let fields = json!({
        "size": {"type": "integer", "default": 3},
        "ratio": {"type": "number"},
        "colour": string,
        "tags": {"type": "array", "items": string, "x-kubernetes-list-type": "set"},
        "steps": {"type": "array", "items": string},
        "parts": {"type": "array", "items": part, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}});
    let versions =
        ["v1", "v2"].map(|name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema}));
    let names = json!({"kind": "Widget", "plural": "widgets"});
    vec![
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("widgets.{CUSTOM_GROUP}")},
            "spec": {"group": CUSTOM_GROUP, "scope": "Namespaced", "names": names, "versions": versions},
        }),
        namespace("prod", json!({"env": "prod"})),
        namespace("dev", json!({"env": "dev", "team": "a"})),
        namespace("bare", json!({})),
        labelled(param("prod", "limits", "2"), "one"),
        labelled(param("dev", "limits", "5"), "many"),
        labelled(param("dev", "other", "x"), "many"),
        labelled(role("limits", "3"), "one"),
        labelled(role("other", "1"), "many"),
    ]
}

pub struct Generator(pub Rng);

impl Generator {
    pub fn case(&mut self, number: usize) -> Case {
        let (name, kind) = (format!("case-{number}"), self.pick(&KINDS));
        let (version, namespace) = (self.pick(kind.versions), self.pick(&["prod", "dev", "bare"]));
        let api_version = format!("{}/{version}", kind.group).trim_start_matches('/').to_owned();
        let labels = json!({"case": name, "tier": self.maybe(70, &["web", "db"]), "team": self.maybe(40, &["a", "b"])});
        let annotations = self.maybe(50, &[json!({"note": "n", "a/b-c": "1"})]);
        let metadata = json!({"name": name, "namespace": kind.is_namespaced.then_some(namespace), "labels": labels, "annotations": annotations});
        let head = json!({"apiVersion": api_version, "kind": kind.kind, "metadata": metadata});
        let object = with(with(json!({}), head), self.body(kind, version));
        let is_update = self.chance(20) && object["metadata"]["labels"]["tier"].is_string();
        let old = is_update.then(|| with(object.clone(), json!({"metadata": {"labels": {"tier": "old"}}})));
        let root = if kind.group.is_empty() { "api" } else { "apis" };
        let place = if kind.is_namespaced { format!("namespaces/{namespace}/") } else { String::new() };
        let (mutates, validates) = self.pick(&[(false, true), (false, true), (true, false), (true, true)]);
        let phases = [(mutates, "Mutating"), (validates, "Validating")].into_iter().filter(|it| it.0);
        let manifests = phases.flat_map(|(_, phase)| self.policy(phase, &name, kind)).collect();
        Case { collection: format!("/{root}/{api_version}/{place}{}", kind.resource), name, object, old, manifests }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0.choice(choices).unwrap().clone()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }

    fn maybe<T: Clone>(&mut self, percent: u8, choices: &[T]) -> Option<T> {
        self.chance(percent).then(|| self.pick(choices))
    }

    fn some<T>(&mut self, counts: &[usize], mut make: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        (0..self.pick(counts)).map(|position| make(self, position)).collect()
    }

    fn body(&mut self, kind: Kind, version: &str) -> Value {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
        let scaling =
            json!({"scaleTargetRef": target, "maxReplicas": self.0.u8(3..9), "minReplicas": self.maybe(50, &[1, 2])});
        match kind.kind {
            "PodTemplate" => {
                let containers = self.some(&[1, 2, 3], |it, position| it.container(position));
                let volumes = self.maybe(30, &[json!([{"name": "data", "emptyDir": {}}])]);
                json!({"template": {"spec": {"containers": containers, "volumes": volumes, "hostNetwork": self.maybe(30, &[true, false])}}})
            }
            "ConfigMap" => {
                json!({"data": self.maybe(80, &[json!({"n": "1", "url": "https://a.example/x"}), json!({"n": "seven"}), json!({})])})
            }
            "HorizontalPodAutoscaler" if version == "v1" => {
                json!({"spec": with(scaling, json!({"targetCPUUtilizationPercentage": self.maybe(60, &[50, 90])}))})
            }
            "HorizontalPodAutoscaler" => json!({"spec": scaling}),
            "Widget" => json!({"spec": {
                "size": self.maybe(50, &[1, 9]),
                "ratio": self.maybe(50, &[0.5, 2.5]),
                "tags": self.maybe(60, &[json!(["a", "b", "c"]), json!(["c"])]),
                "parts": self.maybe(60, &[json!([{"id": "a"}, {"id": "b", "count": 4}, {"id": "c"}]), json!([{"id": "c"}, {"id": "a"}])]),
                "extra": self.maybe(40, &[json!({"k": {"x": 1}, "list": [1]})]),
            }}),
            _ => json!({}),
        }
    }

    fn container(&mut self, position: usize) -> Value {
        let limits = [json!({"cpu": 0.5, "memory": "1024Mi"}), json!({"cpu": "2"}), json!({"memory": "64Mi"})];
        let env =
            [json!([]), json!([{"name": "A", "value": "1"}, {"name": "B"}]), json!([{"name": "B"}, {"name": "B"}])];
        let container = json!({
            "name": (["app", "side", "log"][position]),
            "image": self.pick(&["nginx", "nginx:1.27", "registry.example/app:2", "registry.example/app:latest"]),
            "resources": {"limits": self.maybe(60, &limits)},
            "env": self.maybe(40, &[&env[0], &env[1], &env[1], &env[1], &env[2]][..4 + usize::from(position == 0)]),
            "ports": self.maybe(40, &[json!([{"containerPort": 8000 + position}])]),
            "securityContext": self.maybe(40, &[json!({"runAsNonRoot": true}), json!({"runAsUser": 0})]),
        });
        with(json!({}), container)
    }

    fn line(&mut self, table: &'static str, kind: Kind, has_params: bool) -> &'static str {
        let sections = table.split("\n\n").filter_map(|section| section.split_once('\n'));
        let topic = match self.0.u8(..10) {
            0..3 if has_params => "params",
            0..5 => "*",
            _ if !kind.is_namespaced => "*",
            _ => kind.kind,
        };
        let lines: Vec<&str> = sections.filter(|it| it.0 == topic).flat_map(|it| it.1.lines()).collect();
        self.pick(&lines)
    }

    fn test(&mut self, kind: Kind, has_params: bool) -> String {
        let [a, b, c] = [(); 3].map(|()| self.line(VALIDATIONS, kind, has_params));
        match self.0.u8(..10) {
            0 => format!("({a}) || ({b})"),
            1 => format!("({a}) && ({b})"),
            2 => format!("!({a})"),
            3 => format!("({a}) ? ({b}) : ({c})"),
            _ => a.to_owned(),
        }
    }

    fn rule(&mut self, kind: Kind, name: &str) -> Value {
        let version = self.pick(kind.versions);
        let subresources = format!("{}/*", kind.resource);
        let scope = if kind.is_namespaced { "Namespaced" } else { "Cluster" };
        json!({
            "apiGroups": [self.pick(&[kind.group, kind.group, "*"])],
            "apiVersions": [self.maybe(3, &["v9"]).unwrap_or(self.pick(&[version, version, "*"]))],
            "resources": [self.maybe(3, &["*/status"]).unwrap_or(self.pick(&[kind.resource, kind.resource, "*", &subresources]))],
            "operations": self.maybe(10, &[json!(["CREATE"]), json!(["UPDATE"])]).unwrap_or(self.pick(&[json!(["*"]), json!(["CREATE", "UPDATE"])])),
            "scope": self.maybe(20, &["*", scope, scope, "Cluster"]),
            "resourceNames": self.maybe(8, &[[name], [name], ["other"]]),
        })
    }

    fn selector(&mut self, percent: u8, key: &str, value: &str) -> Option<Value> {
        let by = |operator: &str, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        let choices =
            [json!({"matchLabels": {key: value}}), by("NotIn", &[value]), by("Exists", &[]), by("DoesNotExist", &[])];
        self.maybe(percent, &choices)
    }

    fn criteria(&mut self, kind: Kind, name: &str, counts: &[usize]) -> Value {
        json!({
            "resourceRules": self.some(counts, |it, _| it.rule(kind, name)),
            "excludeResourceRules": self.chance(4).then(|| [self.rule(kind, name)]),
            "matchPolicy": self.maybe(25, &["Exact", "Equivalent"]),
            "namespaceSelector": self.selector(12, "env", "prod"),
            "objectSelector": self.selector(10, "tier", "web"),
        })
    }

    /// The order of bindings and params is open, so a mutating policy gets one of each.
    fn policy(&mut self, phase: &str, name: &str, kind: Kind) -> Vec<Value> {
        let kinds = [("v1", "ConfigMap"), ("v1", "ConfigMap"), ("rbac.authorization.k8s.io/v1", "ClusterRole")];
        let param_kind = self.maybe(2, &[("v1", "Nothing")]).or(self.maybe(35, &kinds));
        let (has_params, mutates) = (param_kind.is_some(), phase == "Mutating");
        let conditions = self.some(
            &[0, 0, 0, 0, 0, 1, 2],
            |it, n| json!({"name": format!("c{n}"), "expression": it.test(kind, has_params)}),
        );
        let variables =
            self.some(&[0, 1, 2], |it, n| json!({"name": format!("v{n}"), "expression": it.test(kind, has_params)}));
        let mut spec = json!({
            "paramKind": param_kind.map(|(api_version, kind)| json!({"apiVersion": api_version, "kind": kind})),
            "matchConstraints": with(self.criteria(kind, name, &[1, 1, 2]), json!({"objectSelector": {"matchLabels": {"case": name}}})),
            "failurePolicy": self.maybe(50, &["Fail", "Ignore"]),
            "matchConditions": conditions,
            "variables": variables,
        });
        if mutates {
            spec["reinvocationPolicy"] = self.pick(&["Never", "Never", "IfNeeded"]).into();
            spec["mutations"] = self.some(&[1, 1, 2, 3], |it, _| it.mutation(kind, has_params)).into();
        } else {
            spec["validations"] =
                self.some(&[1, 1, 2, 3], |it, _| it.validation(kind, has_params, variables.len())).into();
            let values = ["string(object.metadata.name)", "null", "string(object.metadata.labels.team)"];
            spec["auditAnnotations"] =
                json!(self.maybe(15, &values).map(|it| [json!({"key": "k", "valueExpression": it})]));
        }
        let policy = manifest(&format!("{phase}AdmissionPolicy"), name, spec);
        let bindings = self.some(if mutates { &[1] } else { &[1, 1, 1, 2] }, |it, position| {
            let actions: [&[&str]; 6] =
                [&["Deny"], &["Deny"], &["Deny", "Audit"], &["Warn"], &["Audit", "Warn"], &["Audit"]];
            let spec = json!({
                "policyName": name,
                "paramRef": it.chance(if has_params { 90 } else { 5 }).then(|| it.param_ref(mutates)),
                "matchResources": it.chance(40).then(|| it.criteria(kind, name, &[0, 1])),
                "validationActions": (!mutates).then(|| it.pick(&actions)),
            });
            manifest(&format!("{phase}AdmissionPolicyBinding"), &format!("{name}-{position}"), spec)
        });
        [vec![policy], bindings].concat()
    }

    fn param_ref(&mut self, wants_one: bool) -> Value {
        let set = self.pick(&["one", "none", "one", "many", "many"][..if wants_one { 3 } else { 5 }]);
        let name = self.maybe(60, &["limits", "limits", "other", "absent"]);
        json!({
            "name": name,
            "selector": name.is_none().then(|| json!({"matchLabels": {"set": set}})),
            "namespace": self.maybe(35, &["prod", "dev"]),
            "parameterNotFoundAction": self.pick(&["Allow", "Deny"]),
        })
    }

    fn validation(&mut self, kind: Kind, has_params: bool, variables: usize) -> Value {
        let reads_variable = variables > 0 && self.chance(40);
        let expression = if reads_variable {
            format!("variables.v{}", self.0.usize(..variables))
        } else {
            self.test(kind, has_params)
        };
        json!({
            "expression": self.maybe(1, &["object.immutable", "1 == 1.0", "params.a == 1", "size("]).unwrap_or(&expression),
            "message": self.maybe(50, &["not so", "  padded "]),
            "messageExpression": self.maybe(35, &MESSAGES),
            "reason": self.maybe(40, &["Invalid", "Forbidden", "RequestEntityTooLarge"]),
        })
    }

    fn mutation(&mut self, kind: Kind, has_params: bool) -> Value {
        let expression = self.line(MUTATIONS, kind, has_params);
        let (patch_type, key) = if expression.contains("JSONPatch") {
            ("JSONPatch", "jsonPatch")
        } else {
            ("ApplyConfiguration", "applyConfiguration")
        };
        json!({"patchType": patch_type, key: {"expression": expression}})
    }
}
