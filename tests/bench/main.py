"""Runs the benchmarks that are named on the command line, or all of them. `--dry-run` only checks the names."""

import os
import shutil
import sys
import tempfile

import cluster
import expressions
import files
import growth
import rendering
import reviews
from harness import KUBEWARDEN, WORK

ALL = [
    *(reviews.naming, reviews.many_policies, reviews.uniqueness, reviews.isolation, reviews.same_module),
    *(reviews.conditions, reviews.waits, cluster.stores),
    *(expressions.cel, expressions.condition, expressions.starter, rendering.rendered),
    *(files.small, files.large, files.layouts, growth.rules, growth.versions, growth.formats),
    *(cluster.claims, cluster.index, cluster.changes, cluster.audits),
]
BY_NAME = {benchmark.__name__: benchmark for benchmark in ALL}


def run(names: list[str]) -> None:
    print("A ratio in brackets is usher's lead over a peer, or else how many times as much the row's work costs.")
    if not KUBEWARDEN:
        print("Kubewarden is left out, as KUBEWARDEN_POLICY_SERVER is not set.")
    for name in names:
        # No server may find the user's own cluster or cache, nor what an earlier benchmark compiled.
        os.environ |= {"KUBECONFIG": str(WORK / "no-cluster"), "XDG_CACHE_HOME": tempfile.mkdtemp(dir=WORK)}
        print(f"{name}: {BY_NAME[name].__doc__}", flush=True)
        BY_NAME[name]()


names = [name for name in sys.argv[1:] if name != "--dry-run"]
unknown = set(names) - set(BY_NAME)
if not unknown and "--dry-run" not in sys.argv:
    run(names or list(BY_NAME))
shutil.rmtree(WORK)
if unknown:
    raise SystemExit(f"unknown benchmark {', '.join(unknown)}; there are: {', '.join(BY_NAME)}")
