"""CEL beside OPA and conftest."""

from contextlib import ExitStack

import servers
from harness import PEERS, ROOT, USHER, Command, Json, median_runs, output_of, relative_costs, require, show
from objects import deployment, make, review, write_tree
from reviews import BAD, BUILT_IN, GOOD

CONTAINERS = "object.spec.template.spec.containers"


def three_containers(registry: str) -> Json:
    """About 3.2 kB."""
    workload = deployment("shop", "shop-checkout-api", 2)
    pod = workload["spec"]["template"]["spec"]
    pod["containers"] = [
        pod["containers"][0] | {"name": name, "image": f"{origin}/{name}:1.4.2"}
        for name, origin in {"main": "registry.example.com", "logs": "registry.example.com", "proxy": registry}.items()
    ]
    return review(workload)


def usual_policy(number: int) -> Json:
    """No two are the same, so that nothing can be computed once for all."""
    limits = f"{CONTAINERS}.all(c, has(c.resources.limits) && has(c.resources.limits.memory) && c.name != 'n{number}')"
    registry = f"{CONTAINERS}.all(c, c.image.startsWith('registry.example.com/'))"
    validations = [
        {"expression": limits, "message": "every container needs a memory limit"},
        {"expression": registry, "message": "images must come from registry.example.com"},
    ]
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"]}]
    return {"module": "builtin:cel", "rules": rules, "settings": {"validations": validations}}


def cel() -> None:
    """A memory limit and a registry for each of three containers, one core"""
    good, bad = three_containers("registry.example.com"), three_containers("elsewhere.example.com")
    with ExitStack() as stack:
        running = {
            "OPA, one rule": servers.opa(rule="containers"),
            "usher, one policy": servers.usher({"p": usual_policy(0)}),
            "usher, twenty policies": servers.usher({f"p{n}": usual_policy(n) for n in range(20)}),
        }
        started = [stack.enter_context(server) for server in running.values()]
        for server in started:
            server.verify(good, bad)
        for name, (load, cost) in zip(running, relative_costs(started, good), strict=True):
            show(name, str(load), 1 / cost)


def condition() -> None:
    """The naming rule without and with a matchCondition, one core"""
    test = {"name": "c", "expression": "object.metadata.labels['app.kubernetes.io/part-of'] == 'shop'"}
    conditioned = {"naming": BUILT_IN["naming"] | {"matchConditions": [test]}}
    with servers.usher(BUILT_IN) as plain, servers.usher(conditioned) as narrowed:
        narrowed.verify(GOOD, BAD)
        (without, _), (load, cost) = relative_costs([plain, narrowed], GOOD)
        show("without", str(without))
        show("with; cost against without", str(load), cost)


def application(number: int) -> list[Json]:
    """Five objects. One image in a hundred has the tag latest."""
    namespace, name = f"team-{number % 40}", f"shop-{number}"
    workload = deployment(namespace, name, 2 + number % 10)
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = f"ghcr.io/{name}:{number % 100 or 'latest'}"
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"name": "http"}}}}
    rules = [{"host": f"{name}.example.com", "http": {"paths": [path]}}]
    return [
        workload,
        make("v1", "ServiceAccount", namespace, name),
        make("v1", "ConfigMap", namespace, name, data={f"SETTING_{n}": "enabled" for n in range(20)}),
        make(
            "v1", "Service", namespace, name, spec={"selector": {"app": name}, "ports": [{"name": "http", "port": 80}]}
        ),
        make("networking.k8s.io/v1", "Ingress", namespace, name, spec={"rules": rules}),
    ]


def starter() -> None:
    """check of 10,000 objects in 500 files with the starter set, both cores"""
    tree = write_tree("applications", [it for number in range(2000) for it in application(number)], 20)
    ours: Command = [USHER, "check", tree, "--policies", ROOT / "examples/starter.yaml"]
    theirs: Command = ["conftest", "test", "--combine", "-p", PEERS / "starter.rego", tree]
    summary = output_of([*ours, "-o", "json"])["summary"]
    require((summary["denied"], summary["warnings"], summary["errors"]) == (20, 0, 0), f"usher's summary: {summary}")
    [result] = output_of([*theirs, "-o", "json"])
    require(len(result["failures"]) == 20 and "warnings" not in result, f"conftest's result: {str(result)[:300]}")
    slow, fast = median_runs([theirs, ours], 5)
    show("conftest", f"{slow:.2f} s")
    show("usher", f"{fast:.3f} s", slow / fast)
