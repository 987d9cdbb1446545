#!/usr/bin/env python3
"""Writes kinds.txt and types.txt, from the kube-apiserver on PATH. src/builtin.rs reads them and gives their format.

OpenAPI has the fields, their types and how they merge. It does not say which fields vanish when they are zero, or
what most defaults are. So each is probed by a dry run. The answer is the audit log's copy of the request, which the
server makes after decoding and before admission and validation: a probe need not be a valid object.
"""

import http.client
import json
import re
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TEST_CLUSTER = HERE.parents[2] / "tests/bin/test-cluster"
AUDIT_POLICY = HERE.parents[2] / "tests/defaults/audit-policy.yaml"

# A cluster may turn on any version of any kind. These gates add kinds, and change no default.
GATES = (
    "ClusterTrustBundle CoordinatedLeaderElection DRADeviceTaints MutatingAdmissionPolicy PodCertificateRequest "
    "StorageVersionMigrator StorageVersionAPI APIServerIdentity"
)

# Their defaults depend on other fields or on the time, so they are in src/defaults/.
DEPENDENT = re.compile(
    r"""core\.v1\.( (Ephemeral)?Container\.imagePullPolicy | Volume\.emptyDir | ServiceSpec\.internalTrafficPolicy )
    | apps\.v1\.( \w+Strategy\.rollingUpdate | StatefulSetUpdateStrategy\.type | RollingUpdate\w+\.\w+ )
    | autoscaling\.v1\.HorizontalPodAutoscalerSpec\.targetCPUUtilizationPercentage
    | autoscaling\.v2\.( HorizontalPodAutoscalerBehavior | HPAScalingRules )\.\w+
    | networking\.v1\.NetworkPolicySpec\.policyTypes
    | rbac\.v1\.Subject\.apiGroup
    | resource\.\w+\.( \w*Device(Sub)?Request\.count | DeviceTaint\.timeAdded )
    | resource\.v1beta1\.DeviceRequest\.allocationMode""",
    re.VERBOSE,
)

SCALARS = {"Quantity": "quantity", "IntOrString": "intOrString", "Time": "time", "MicroTime": "microTime"}
# OpenAPI writes these as it writes a value of any type.
EMPTY_STRUCTS = ("CustomResourceSubresourceStatus", "StorageVersionSpec")
ZEROS: dict[str, Any] = {
    "[]": [],
    "{}": {},
    "string": "",
    "bytes": "",
    "bool": False,
    "int32": 0,
    "int64": 0,
    "number": 0,
}
ABSENT = "(absent)"

# The server drops these fields unless others stand beside them.
BESIDE = {"sessionAffinityConfig": {"sessionAffinity": "ClientIP"}}


@dataclass(frozen=True)
class Place:
    """A way from the top of an object to a value. A step is a field, `[]` or `{}`."""

    api_version: str
    kind: str
    url: str
    steps: tuple[str, ...] = ()

    def below(self, *steps: str) -> "Place":
        return Place(self.api_version, self.kind, self.url, self.steps + steps)

    def object_with(self, value: Any) -> Any:
        for step in reversed(self.steps):
            value = [value] if step == "[]" else {step: value, **BESIDE.get(step, {})}
        return {**value, "apiVersion": self.api_version, "kind": self.kind}

    def value_in(self, value: Any) -> Any:
        for step in self.steps:
            try:
                value = value[0 if step == "[]" else step]
            except (LookupError, TypeError):
                return ABSENT
        return value


class Server:
    def __init__(self, folder: Path) -> None:
        context = ssl.create_default_context(cafile=folder / "certs/apiserver.crt")
        address = (folder / "server").read_text().strip().removeprefix("https://")
        self.connection = http.client.HTTPSConnection(address, context=context)
        token = (folder / "tokens.csv").read_text().split(",")[0]
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.log = (folder / "audit.log").open()

    def get(self, url: str) -> Any:
        self.connection.request("GET", url, headers=self.headers)
        return json.load(self.connection.getresponse())

    def decode(self, place: Place, value: Any) -> Any:
        """What becomes of this value in this place."""
        self.connection.request("POST", place.url + "?dryRun=All", json.dumps(place.object_with(value)), self.headers)
        answer = self.connection.getresponse().read()
        line, deadline = "", time.monotonic() + 10
        while not line.endswith("\n") and time.monotonic() < deadline:
            line += self.log.readline()
        event = json.loads(line)
        if "requestObject" not in event:
            sys.exit(f"{place} was not decoded: {answer!r}")
        return place.value_in(event["requestObject"])


def short(name: str) -> str:
    return ".".join(name.split(".")[-3:])


def type_of(schema: Any, schemas: dict[str, Any]) -> str:
    if reference := schema.get("allOf", [schema])[0].get("$ref"):
        name = short(reference)
        last = name.rpartition(".")[2]
        if last in ("JSONSchemaPropsOrArray", "JSONSchemaPropsOrBool"):
            return name.partition("Or")[0]
        if "properties" in schemas[name] or last in EMPTY_STRUCTS:
            return name
        return SCALARS.get(last, "any")
    match schema["type"], schema.get("format"):
        case "array", _:
            return "[]" + type_of(schema["items"], schemas)
        case "object", _:
            return "{}" + type_of(schema["additionalProperties"], schemas)
        case "integer", width:
            return str(width)
        case "string", "byte":
            return "bytes"
        case other, _:
            return "bool" if other == "boolean" else str(other)


def unwrap(type_: str) -> tuple[list[str], str]:
    return re.findall(r"\[]|{}", type_), type_.lstrip("[]{}")


def places_of(name: str, place: Place, schemas: dict[str, Any], above: set[str]) -> Iterator[tuple[str, Place]]:
    yield name, place
    for field, schema in schemas[name].get("properties", {}).items():
        steps, inner = unwrap(type_of(schema, schemas))
        if inner in schemas and inner not in above:
            yield from places_of(inner, place.below(field, *steps), schemas, above | {inner})


def merge_markers(schema: Any, target: Any) -> Iterator[str]:
    if keys := schema.get("x-kubernetes-list-map-keys"):
        yield "keys=" + ",".join(keys)
    if schema.get("x-kubernetes-list-type") == "set":
        yield "set"
    if schema.get("x-kubernetes-map-type", target.get("x-kubernetes-map-type")) == "atomic":
        yield "atomic"
    yield from filter(None, schema.get("x-kubernetes-patch-strategy", "").split(","))
    if key := schema.get("x-kubernetes-patch-merge-key"):
        yield "mergeKey=" + key


def describe(name: str, places: list[Place], schemas: dict[str, Any], server: Server) -> Iterator[str]:
    yield "#" + name + (" atomic" if schemas[name].get("x-kubernetes-map-type") == "atomic" else "")
    empties = [(place, empty) for place in places if (empty := server.decode(place, {})) != ABSENT]
    if not empties:
        print(f"no probe reaches {name}", file=sys.stderr)
    for field, schema in sorted(schemas[name].get("properties", {}).items()):
        type_ = type_of(schema, schemas)
        words = [field, type_, *merge_markers(schema, schemas.get(type_, {}))]
        if f"{name}.{field}" == "apiextensions.v1.WebhookConversion.conversionReviewVersions":
            # No probe reaches it, because a struct that is empty there is dropped.
            words += ["absent=null", "keepsZero"]
        if union := re.search(r'JSONSchemaPropsOr(Array|Bool)"', json.dumps(schema)):
            words.append("or" + union[1])
        is_identity = field in ("apiVersion", "kind") and "x-kubernetes-group-version-kind" in schemas[name]
        if empties and not is_identity:
            words += probe(f"{name}.{field}", type_, empties, server)
        yield " " + " ".join(words)


def probe(full_name: str, type_: str, empties: list[tuple[Place, Any]], server: Server) -> Iterator[str]:
    field = full_name.rpartition(".")[2]
    place, first = empties[0][0].below(field), empties[0][1].get(field, ABSENT)
    seen = [empty.get(field, ABSENT) for _, empty in empties]
    # A default that only some kinds have, such as a Job's but not a CronJob's, is in src/defaults/ too.
    if ABSENT not in seen and not DEPENDENT.fullmatch(full_name):
        if "." in type_ and not unwrap(type_)[0] and first == server.decode(place, {}):
            yield "absent={}"
        elif all(value == first for value in seen):
            text = json.dumps(first, separators=(",", ":"))
            assert " " not in text and "#" not in text
            yield "absent=" + text
        else:
            sys.exit(f"{full_name} has several defaults: {seen}")
    zero = ZEROS.get(type_[:2], ZEROS.get(type_))
    if zero is not None and first != zero and server.decode(place, zero) == zero:
        yield "keepsZero"
    if type_ == "{}quantity" and server.decode(place, {"cpu": "1u"}) == {"cpu": "1m"}:
        yield "milli"


def generate(server: Server) -> None:
    schemas: dict[str, Any] = {}
    tops: dict[tuple[str, str], tuple[str, Place]] = {}
    for path, entry in sorted(server.get("/openapi/v3")["paths"].items()):
        if not re.fullmatch(r"api/v1|apis/[^/]+/[^/]+", path):
            continue
        document = server.get(entry["serverRelativeURL"])
        schemas |= {short(name): schema for name, schema in document["components"]["schemas"].items()}
        for url, methods in document["paths"].items():
            if "post" in methods and "{name}" not in url:
                api_version, kind = path.partition("/")[2], methods["post"]["x-kubernetes-group-version-kind"]["kind"]
                body = next(iter(methods["post"]["requestBody"]["content"].values()))["schema"]
                place = Place(api_version, kind, url.replace("{namespace}", "default"))
                tops[api_version, kind] = short(body["$ref"]), place

    places: dict[str, list[Place]] = {}
    for _, (top, start) in sorted(tops.items()):
        for name, place in places_of(top, start, schemas, {top}):
            places.setdefault(name, []).append(place)
    version = server.get("/version")
    kinds = [f"{api_version} {kind} {name}" for (api_version, kind), (name, _) in sorted(tops.items())]
    (HERE / "kinds.txt").write_text("\n".join([f"{version['major']}.{version['minor']}", *kinds]) + "\n")
    types = ["\n".join(describe(name, places[name], schemas, server)) for name in sorted(places)]
    (HERE / "types.txt").write_text("\n\n".join(types) + "\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "--runtime-config=api/all=true",
            "--feature-gates=" + ",".join(f"{gate}=true" for gate in GATES.split()),
            f"--audit-policy-file={AUDIT_POLICY}",
            f"--audit-log-path={folder}/audit.log",
        ]
        subprocess.run([TEST_CLUSTER, "up", folder, *flags], check=True, stdout=subprocess.DEVNULL)
        try:
            generate(Server(Path(folder)))
        finally:
            subprocess.run([TEST_CLUSTER, "down", folder], check=True)


if __name__ == "__main__":
    main()
