"""Each feature at a usual size and at ten times that. A ratio near 10 is linear; near 1, constant."""

import subprocess
from collections.abc import Sequence
from contextlib import ExitStack

import servers
from harness import USHER, Command, Json, Server, fastest, fastest_runs, output_of, require, seconds_of, show, write
from objects import as_list, as_yaml, repository_objects, review, write_tree
from workloads import SIZES, WORKLOADS, catalogue, policies_of


def show_growth(work: str, seconds: Sequence[float]) -> None:
    show(work, ", ".join(f"{it * 1000:,.2f} ms" for it in seconds), seconds[1] / seconds[0])


def require_work(command: Command) -> None:
    report = output_of([*command, "-o", "json"])
    said = any(result["findings"] or result["outputs"] or result["patch"] for result in report["results"])
    require(said and not report["errors"], f"{command}: {report['summary']} {report['errors'][:1]}")


def show_interfaces(work: str, rule: str, sets: Sequence[list[Json]]) -> None:
    """`check` of each set, and `review` and `serve` of its last object."""
    workload = WORKLOADS[rule]
    policies: Command = ["--policies", write("rule.yml", policies_of(rule))]
    checks: list[Command] = []
    reviews: list[Command] = []
    served: list[tuple[Server, Json]] = []
    with ExitStack() as stack:
        for n, objects in enumerate(sets):
            before = [workload.old(it) for it in objects] if workload.old else objects[:-1]
            stored = write(f"stored-{n}.json", as_list(before))
            base: Command = ["--base", stored] if workload.old else []
            checks.append([USHER, "check", write(f"inputs-{n}.yaml", as_yaml(objects)), *base, *policies])
            require_work(checks[-1])
            request = review(objects[-1], before[-1] if workload.old else None)
            reviews.append([USHER, "review", write(f"review-{n}.json", request), "--context", stored, *policies])
            path = "/mutate" if workload.mutating else "/validate"
            server = stack.enter_context(servers.usher(policies_of(rule), "--context", stored, path=path))
            served.append((server, request))
        serves = fastest(served, lambda it: it[0].latency_ms([it[1]] * 20, allowed=None) / 1000)
    for interface, seconds in {"check": fastest_runs(checks), "review": fastest_runs(reviews), "serve": serves}.items():
        show_growth(f"{work}, {interface}", seconds)


def rules() -> None:
    """Nine built-ins with 2,000 and 20,000 objects"""
    for rule, workload in WORKLOADS.items():
        show_interfaces(rule, rule, [workload.objects(size) for size in SIZES])


def versions() -> None:
    """operator-inventory with 40 and 400 versions of one operator in one namespace"""
    show_interfaces("a catalogue", "operator-inventory", [catalogue(40), catalogue(400)])


def formats() -> None:
    """Every output format, and --base-ref, with 2,000 and 20,000 objects"""
    both = write("formats.yml", policies_of("unique-fields") | policies_of("operator-inventory"))
    inputs = [WORKLOADS["unique-fields"].objects(size) + WORKLOADS["operator-inventory"].objects(2) for size in SIZES]
    files = [write(f"formats-{len(objects)}.yaml", as_yaml(objects)) for objects in inputs]
    for name in ("text", "json", "sarif", "junit", "github", "html"):
        commands: list[Command] = [[USHER, "check", file, "--policies", both, "-o", name] for file in files]
        show_growth(f"-o {name}", fastest_runs(commands))

    trees = [write_tree(f"history-{size}", repository_objects(size), 20) for size in SIZES]
    for tree in trees:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "base"]):
            subprocess.run(["git", *step], cwd=tree, check=True)
        results = output_of([USHER, "check", ".", "--base-ref", "HEAD", "-o", "json"], cwd=tree)["results"]
        require(all(result["operation"] == "UPDATE" for result in results), "the operations under --base-ref")
    show_growth(
        "--base-ref", fastest(trees, lambda tree: seconds_of([USHER, "check", ".", "--base-ref", "HEAD"], 1, cwd=tree))
    )
    show_growth("mutate", fastest_runs([[USHER, "mutate", tree] for tree in trees]))
