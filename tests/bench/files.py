"""`check` beside conftest. Both may use every core."""

import os
from pathlib import Path

import servers
from harness import (
    PEERS,
    USHER,
    Command,
    Json,
    fastest_runs,
    median_runs,
    output_of,
    peak_mib,
    require,
    seconds_of,
    show,
    write,
)
from objects import NAMING, as_list, as_yaml, repository_objects, write_tree, yaml_lines

ONE_RULE = {"naming": {"module": "builtin:naming-convention", "settings": NAMING}}
SELECTORS = {"kinds": [{"apiVersion": "v1", "kind": "Service"}], "paths": ["$.spec.selector"], "scope": "namespace"}
WITHOUT_SETTINGS = [
    "config-resolution",
    "cwa-uniqueness",
    "deployment-lock",
    "node-duplication",
    "nodeset-defaults",
    "operator-inventory",
    "template-immutability",
]
ALL_NINE = (
    ONE_RULE
    | {"selectors": {"module": "builtin:unique-fields", "settings": SELECTORS}}
    | {name: {"module": f"builtin:{name}"} for name in WITHOUT_SETTINGS}
)


def check(path: Path, policies: Json, denied: int) -> Command:
    options: Command = (
        ["--policies", write(f"check-{next(iter(policies))}-{len(policies)}.yml", policies)] if policies else []
    )
    command: Command = [USHER, "check", path, *options]
    summary = output_of([*command, "-o", "json"])["summary"]
    require((summary["denied"], summary["errors"]) == (denied, 0), f"usher's summary of {path}: {summary}")
    return command


def conftest(path: Path, denied: int) -> Command:
    command: Command = ["conftest", "test", "-p", PEERS / "naming.rego", "-p", PEERS / "conftest.rego", path]
    failures = sum(len(result.get("failures", [])) for result in output_of([*command, "-o", "json"]))
    require(failures == denied, f"conftest found {failures} faults in {path}")
    return command


def small() -> None:
    """check of one 20-object file"""
    path = write("small.yaml", as_yaml(repository_objects(20)))
    homeless = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
    commands = {
        "conftest, the naming rule": conftest(path, 1),
        "usher, all default policies, no home": check(path, None, 0),
        "usher, the naming rule": check(path, ONE_RULE, 1),
    }
    seconds = median_runs(list(commands.values()), 100, env=homeless)
    for name, own in zip(commands, seconds, strict=True):
        show(name, f"{own * 1000:.1f} ms", seconds[0] / own)
    own_module = check(path, {"own": {"module": servers.guest("misfit")}}, 0)
    show("usher, one cached module of one's own", f"{seconds_of(own_module, 40) * 1000:.1f} ms")


def large() -> None:
    """check of 10,000 objects in 500 files"""
    tree = write_tree("tree-10000", repository_objects(10_000), 20)
    megabytes = sum(file.stat().st_size for file in tree.rglob("*.yaml")) / 1e6
    commands = {
        f"conftest, the naming rule ({megabytes:.1f} MB)": conftest(tree, 100),
        "usher, the naming rule": check(tree, ONE_RULE, 100),
        "usher, nine built-ins": check(tree, ALL_NINE, 100),
    }
    seconds = median_runs(list(commands.values()), 7)
    for (name, command), own in zip(commands.items(), seconds, strict=True):
        show(name, f"{own:.3f} s, {peak_mib(command):.0f} MiB", seconds[0] / own)


def layouts() -> None:
    """check of 10,000 and of 100,000 objects, with the naming rule"""
    commands: dict[str, list[Command]] = {}
    for count in (10_000, 100_000):
        objects = repository_objects(count)
        paths = {
            "20 objects a file": write_tree(f"tree-{count}", objects, 20),
            "one file of documents": write(f"documents-{count}.yaml", as_yaml(objects)),
            "one List in YAML": write(f"list-{count}.yaml", "\n".join(yaml_lines(as_list(objects)))),
            "one List in JSON": write(f"list-{count}.json", as_list(objects)),
        }
        for layout, path in paths.items():
            commands.setdefault(layout, []).append(check(path, ONE_RULE, count // 100))
    for layout, both in commands.items():
        usual, tenfold = fastest_runs(both)
        show(layout, f"{usual:.3f} s, {tenfold:.3f} s", tenfold / usual)
