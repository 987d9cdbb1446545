"""A real etcd and API server on loopback."""

import base64
import json
import os
import re
import subprocess
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import LOOPBACK, ROOT, WORK, Json, wait_for
from objects import make, plural


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


@dataclass
class ControlPlane:
    port: int
    token: str
    defined: set[str] = field(default_factory=set)

    def call(self, path: str, body: Json = None, method: str | None = None) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"https://127.0.0.1:{self.port}{path}", data, headers, method=method)
        return bytes(LOOPBACK.open(request).read())

    def list_all(self, path: str) -> None:
        """Reads every page, as kubectl would, and parses nothing."""
        token = ""
        while found := re.search(rb'"continue":"([^"]+)"', self.call(f"{path}?limit=500&continue={token}")):
            token = found[1].decode()

    def define(self, sample: Json) -> None:
        """Installs a CRD without a schema for an object's kind."""
        (group, version), resource = sample["apiVersion"].split("/"), plural(sample["kind"])
        if resource in self.defined:
            return
        self.defined.add(resource)
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "names": {"kind": sample["kind"], "plural": resource},
            "scope": "Namespaced" if "namespace" in sample["metadata"] else "Cluster",
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        crd = make("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", f"{resource}.{group}", spec=spec)
        self.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd)
        wait_for(resource, lambda: self.call(f"/apis/{group}/{version}/{resource}"))

    def store(self, objects: list[Json]) -> None:
        """Writes custom resources straight to etcd, which takes seconds where the API would take minutes."""
        for sample in {it["kind"]: it for it in objects}.values():
            self.define(sample)
        for start in range(0, len(objects), 100):
            self.etcd("txn", {"success": [{"requestPut": stored(it)} for it in objects[start : start + 100]]})
        self.settle()

    def remove(self, objects: list[Json]) -> None:
        for start in range(0, len(objects), 100):
            keys = [stored(it)["key"] for it in objects[start : start + 100]]
            self.etcd("txn", {"success": [{"requestDeleteRange": {"key": key}} for key in keys]})
        self.settle()

    def etcd(self, verb: str, body: Json) -> None:
        LOOPBACK.open(f"http://127.0.0.1:{self.port + 1}/v3/kv/{verb}", json.dumps(body).encode()).read()

    def settle(self) -> None:
        """Waits until the API server has taken the writes in, so that its work is not timed as usher's."""
        pid = (WORK / "cluster/kube-apiserver.pid").read_text().strip()

        def ticks() -> int:
            return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

        def quiet() -> bool:
            before = ticks()
            time.sleep(0.5)
            return ticks() - before < 8

        wait_for("the API server to settle", quiet)


def stored(resource: Json) -> dict[str, str]:
    metadata = resource["metadata"] | {
        "uid": str(uuid.uuid4()),
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "generation": 1,
    }
    parts = [
        resource["apiVersion"].split("/")[0],
        plural(resource["kind"]),
        metadata.get("namespace"),
        metadata["name"],
    ]
    return {
        "key": encoded("/registry/" + "/".join(filter(None, parts))),
        "value": encoded(json.dumps(resource | {"metadata": metadata})),
    }


@contextmanager
def control_plane() -> Iterator[ControlPlane]:
    """While it runs, KUBECONFIG names it."""
    script, folder = ROOT / "tests/bin/test-cluster", WORK / "cluster"
    subprocess.run([script, "up", folder], check=True, stdout=subprocess.DEVNULL)
    outer = os.environ["KUBECONFIG"]
    try:
        config = (folder / "kubeconfig").read_text()
        plane = ControlPlane(int(re.findall(r"127.0.0.1:(\d+)", config)[0]), re.findall(r'token: "(\w+)"', config)[0])
        plane.call("/api/v1/namespaces", make("v1", "Namespace", "", "usher-system"))
        os.environ["KUBECONFIG"] = str(folder / "kubeconfig")
        yield plane
    finally:
        os.environ["KUBECONFIG"] = outer
        subprocess.run([script, "down", folder], check=True)
