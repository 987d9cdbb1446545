"""usher and its peers as webhooks, each pinned to one core."""

import subprocess
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from harness import KUBEWARDEN, PEERS, ROOT, USHER, WORK, Command, Json, Server, free_port, serving, write

Running = AbstractContextManager[Server]


@cache
def certificate() -> tuple[Path, Path]:
    chain, key = WORK / "tls.crt", WORK / "tls.key"
    options = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run(
        ["openssl", "req", "-x509", *options, "-out", chain, "-keyout", key], check=True, capture_output=True
    )
    return chain, key


def policy_server(program: Command, policies: Json, probe: str, path: str, tls: bool, pinned: bool = True) -> Running:
    """usher and Kubewarden take the same flags."""
    port, probes = free_port(), free_port()
    flags: Command = ["--policies", write(f"policies-{port}.yml", policies), "--addr", "127.0.0.1", "--port", str(port)]
    secure: Command = ["--cert-file", certificate()[0], "--key-file", certificate()[1]] if tls else []
    command = [*program, *flags, "--readiness-probe-port", str(probes), *secure]
    return serving(command, port, f"http://127.0.0.1:{probes}{probe}", path, tls, pinned)


def usher(
    policies: Json, *options: str | Path, path: str = "/validate", tls: bool = False, pinned: bool = True
) -> Running:
    return policy_server([USHER, "serve", *options], policies, "/readyz", path, tls, pinned)


def kubewarden(policies: Json, tls: bool = False, pinned: bool = True) -> Running:
    # At its default level it logs every review, which would slow it unfairly.
    program = [str(KUBEWARDEN), "--ignore-kubernetes-connection-failure", "--log-level", "warn"]
    return policy_server(program, policies, "/readiness", f"/validate/{next(iter(policies))}", tls, pinned)


def opa(tls: bool = False, rule: str = "naming") -> Running:
    port = free_port()
    secure: Command = ["--tls-cert-file", certificate()[0], "--tls-private-key-file", certificate()[1]] if tls else []
    flags = ["--server", "--skip-version-check", "--log-level", "error", "--addr", f"127.0.0.1:{port}"]
    command = ["opa", "run", *flags, *secure, PEERS / f"{rule}.rego", PEERS / "webhook.rego"]
    return serving(command, port, f"{'https' if tls else 'http'}://127.0.0.1:{port}/health", "/", tls)


def guest(name: str) -> str:
    """A module of tests/guests, which `run` has built."""
    folder = "wasm32-wasip1/release/examples" if name.startswith("kubewarden") else "wasm32-unknown-unknown/policy"
    folder = "wasm32-wasip2/policy" if name == "visitor" else folder
    return f"file://{ROOT}/target/bench/{folder}/{name}.wasm"
