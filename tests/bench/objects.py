"""Generated objects, reviews and repositories. The same seed gives the same input."""

import json
import random
import uuid
from collections.abc import Iterator
from pathlib import Path

from harness import WORK, Json, write

NAMING = {"prefix": "shop", "forbiddenWords": ["tmp", "test"], "maxLength": 63}
NODE_SET = ("dataplane.openstack.org/v1beta1", "OpenStackDataPlaneNodeSet")
WORDS = ["cart", "search", "billing", "stock", "mail", "audit", "ledger", "images", "reviews", "tax"]


def make(api_version: str, kind: str, namespace: str, name: str, **rest: Json) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | rest


def plural(kind: str) -> str:
    return kind.lower() + "s"


def kiali(number: int, instance: str | None = None) -> Json:
    deployment = {"instance_name": instance or f"mesh-{number}", "cluster_wide_access": True, "replicas": 1}
    spec = {
        "auth": {"strategy": "token"},
        "deployment": deployment,
        "external_services": {"tracing": {"enabled": False}},
    }
    return make("kiali.io/v1alpha1", "Kiali", f"team-{number % 100}", f"shop-kiali-{number}", spec=spec)


def node_set(number: int, nodes: int, **template: Json) -> Json:
    hosts = {
        f"c{number}-{n}": {"ansible": {"ansibleHost": f"10.{number % 256}.{n // 256}.{n % 256}"}} for n in range(nodes)
    }
    spec = {"nodes": hosts, "baremetalSetTemplate": {"domainName": "example.com"} | template}
    return make(*NODE_SET, f"cloud-{number // 256}", f"shop-rack-{number}", spec=spec)


def deployment(namespace: str, name: str, variables: int) -> Json:
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "shop"}
    container = {
        "name": "main",
        "image": f"registry.example.com/{name}:1.4.2",
        "args": ["--listen=:8080", "--log-format=json"],
        "env": [
            {"name": f"SETTING_{n}", "value": f"https://{WORDS[n % 10]}.example.com/{n}"} for n in range(variables)
        ],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}, "periodSeconds": 10},
        "securityContext": {"allowPrivilegeEscalation": False, "runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {"metadata": {"labels": labels}, "spec": {"serviceAccountName": name, "containers": [container]}}
    result = make(
        "apps/v1",
        "Deployment",
        namespace,
        name,
        spec={"replicas": 2, "selector": {"matchLabels": labels}, "template": pod},
    )
    result["metadata"]["labels"] = labels
    return result


def review(new: Json, old: Json = None) -> Json:
    group, _, version = new["apiVersion"].rpartition("/")
    kind = {"group": group, "version": version, "kind": new["kind"]}
    resource = {"group": group, "version": version, "resource": plural(new["kind"])}
    stamps = {"uid": str(uuid.uuid4()), "creationTimestamp": "2026-01-01T00:00:00Z", "generation": 1}
    request = {
        "uid": str(uuid.uuid4()),
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": new["metadata"]["name"],
        "namespace": new["metadata"].get("namespace"),
        "operation": "UPDATE" if old else "CREATE",
        "userInfo": {
            "username": "system:serviceaccount:ci:deployer",
            "groups": ["system:serviceaccounts", "system:authenticated"],
        },
        "object": new | {"metadata": new["metadata"] | stamps},
        "oldObject": old,
        "dryRun": False,
        "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1", "fieldManager": "kubectl-create"},
    }
    return {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}


def deployment_review(name: str) -> Json:
    """About 3.2 kB."""
    return review(deployment("shop", name, 22))


def repository_objects(count: int) -> list[Json]:
    """About 1 kB of YAML each. One in a hundred is misnamed, and one in twenty is a custom resource."""
    chance = random.Random(count)

    def one(n: int) -> Json:
        namespace, name = f"team-{n % 40}", f"{'shop' if n % 100 else 'legacy'}-{chance.choice(WORDS)}-{n}"
        if n % 20 == 19:
            return kiali(n) if n % 40 == 19 else node_set(n, 8)
        if n % 4 == 1:
            spec = {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": "http"}]}
            return make("v1", "Service", namespace, name, spec=spec)
        if n % 4 == 2:
            text = "".join(f"{word}.timeout = {chance.randrange(900)}ms\n" for word in WORDS * 3)
            return make("v1", "ConfigMap", namespace, name, data={"app.conf": text, "LOG_LEVEL": "info"})
        return deployment(namespace, name, chance.randrange(2, 12))

    return [one(n) for n in range(count)]


def yaml_lines(value: Json, indent: str = "") -> Iterator[str]:
    """Block style, as people write manifests."""
    members = ((f"{key}:", it) for key, it in value.items()) if isinstance(value, dict) else (("-", it) for it in value)
    for lead, member in members:
        if member and isinstance(member, dict | list):
            lines = yaml_lines(member, indent + "  ")
            yield f"{indent}- {next(lines).lstrip()}" if lead == "-" else indent + lead
            yield from lines
        elif isinstance(member, str) and "\n" in member:
            yield f"{indent}{lead} |"
            yield from (f"{indent}  {line}" for line in member.splitlines())
        else:
            plain = isinstance(member, str) and member[:1].isalpha() and member not in ("True", "False")
            yield f"{indent}{lead} {member if plain else json.dumps(member)}"


def as_yaml(objects: list[Json]) -> str:
    return "---\n".join("\n".join(yaml_lines(it)) + "\n" for it in objects)


def as_list(objects: list[Json]) -> Json:
    return {"apiVersion": "v1", "kind": "List", "items": objects}


def write_tree(name: str, objects: list[Json], per_file: int) -> Path:
    for start in range(0, len(objects), per_file):
        write(f"{name}/{start // 1000}/{start}.yaml", as_yaml(objects[start : start + per_file]))
    return WORK / name
