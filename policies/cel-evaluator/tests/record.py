#!/usr/bin/env python3
"""Asks a real API server for the answer to each expression in data/answers.txt, and writes it there.

    tests/bin/test-cluster up DIR
    policies/cel-evaluator/tests/record.py DIR

To add a case, add a line with just its expression.
"""

import http.client
import json
import re
import ssl
import sys
import time
import uuid
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
SEPARATOR = "  ==>  "
BATCH = 100
ADMISSION = "/apis/admissionregistration.k8s.io/v1"
POLICIES = f"{ADMISSION}/validatingadmissionpolicies"
BINDINGS = f"{ADMISSION}/validatingadmissionpolicybindings"

Json = dict[str, Any]


class Server:
    def __init__(self, directory: Path) -> None:
        trust = ssl.create_default_context(cafile=directory / "certs/apiserver.crt")
        address = (directory / "server").read_text().strip().removeprefix("https://")
        self.connection = http.client.HTTPSConnection(address, context=trust)
        token = (directory / "tokens.csv").read_text().split(",")[0]
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": "usher.test",
            "scope": "Cluster",
            "names": {"kind": "Sample", "plural": "samples"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": "samples.usher.test"}, "spec": spec}
        self.ask("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)

    def ask(self, method: str, path: str, body: Json | None = None) -> Json:
        self.connection.request(method, path, json.dumps(body) if body else None, self.headers)
        answer: Json = json.load(self.connection.getresponse())
        return answer


def policy(name: str, expressions: dict[int, str]) -> Json:
    """Denies the object NAME-N with the value of expression N."""
    choice = "".join(f"object.metadata.name == '{name}-{n}' ? dyn(variables.v{n}) : " for n in expressions)
    variables = [{"name": f"v{n}", "expression": expression} for n, expression in expressions.items()]
    rule = {"apiGroups": ["usher.test"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
    validation = {
        "expression": "[variables.v].size() == 0",
        "messageExpression": "'%s'.format([[type(variables.v), variables.v]])",
        "message": "unprintable",
    }
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "matchConditions": [{"name": "own", "expression": f"object.metadata.name.startsWith('{name}')"}],
        "variables": [*variables, {"name": "v", "expression": choice + "dyn(0)"}],
        "validations": [validation],
    }
    return {"metadata": {"name": name}, "spec": spec}


def install(server: Server, name: str, expressions: dict[int, str]) -> dict[int, str]:
    """Leaves out the expressions that the server refuses, and returns why it does."""
    refused = {}
    for cause in server.ask("POST", POLICIES, policy(name, expressions)).get("details", {}).get("causes", []):
        position = int(re.findall(r"\d+", cause["field"])[0])
        if position < len(expressions):
            found = re.search(r"(?:<input>:-?\d+:\d+|instantiation failed): (.*)", cause["message"])
            refused[list(expressions)[position]] = f"refused: {found[1] if found else cause['message']}"
    if refused:
        return refused | install(server, name, {n: it for n, it in expressions.items() if n not in refused})
    binding = {"policyName": name, "validationActions": ["Deny"]}
    server.ask("POST", BINDINGS, {"metadata": {"name": name}, "spec": binding})
    return {}


def evaluate(server: Server, name: str, fields: Json) -> str:
    sample = fields | {"apiVersion": "usher.test/v1", "kind": "Sample", "metadata": {"name": name}}
    for _ in range(300):
        answer = server.ask("POST", "/apis/usher.test/v1/samples?dryRun=All", sample)
        _, is_denied, message = str(answer.get("message")).partition("denied request: ")
        if is_denied:
            _, is_error, error = message.partition("resulted in error: ")
            if is_error:
                return "error: " + re.sub(r'composited variable "\w+" fails to evaluate: ', "", error)
            return message.removeprefix("[").removesuffix("]").replace(", ", " ", 1)
        time.sleep(0.2)
    raise TimeoutError(f"the policy did not take effect: {answer}")


def answers(server: Server, expressions: list[str], fields: Json) -> list[str]:
    found = {}
    for first in range(0, len(expressions), BATCH):
        name, batch = uuid.uuid4().hex, dict(enumerate(expressions[first : first + BATCH], first))
        found.update(install(server, name, batch))
        found.update({n: evaluate(server, f"{name}-{n}", fields) for n in batch if n not in found})
        for collection in (BINDINGS, POLICIES):
            server.ask("DELETE", f"{collection}/{name}")
    return [found[n].replace("\n", "\\n") for n in range(len(expressions))]


def main() -> None:
    lines = [line.split(SEPARATOR)[0] for line in (DATA / "answers.txt").read_text().splitlines()]
    expressions = [line for line in lines if line and not line.startswith("#")]
    fields = json.loads((DATA / "object.json").read_text())
    found = dict(zip(expressions, answers(Server(Path(sys.argv[1])), expressions, fields), strict=True))
    text = "".join(f"{line}{SEPARATOR}{found[line]}\n" if line in found else f"{line}\n" for line in lines)
    (DATA / "answers.txt").write_text(text)


if __name__ == "__main__":
    main()
