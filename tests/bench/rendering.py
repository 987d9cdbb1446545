"""`check` of a repository beside running its renderers one after another."""

import subprocess
from pathlib import Path

from harness import USHER, WORK, Command, fastest, median_seconds, output_of, require, show, write
from objects import as_yaml, deployment

APPS, OBJECTS = 12, 10


def repository() -> tuple[Path, list[Command]]:
    """Each app is a base with two overlays, and a chart."""
    renderers: list[Command] = []
    for app in range(APPS):
        text = as_yaml([deployment("", f"app-{app}-{n}", 8) for n in range(OBJECTS)])
        write(f"rendered/{app}/base/all.yaml", text)
        write(f"rendered/{app}/base/kustomization.yaml", {"resources": ["all.yaml"]})
        for stage in ("staging", "prod"):
            overlay = {"resources": ["../base"], "namespace": stage, "labels": [{"pairs": {"stage": stage}}]}
            folder = write(f"rendered/{app}/{stage}/kustomization.yaml", overlay).parent
            renderers.append(["kustomize", "build", folder])
        write(f"rendered/{app}/chart/templates/all.yaml", text.replace("1.4.2", "{{ .Values.tag }}"))
        write(f"rendered/{app}/chart/values.yaml", {"tag": "1.4.2"})
        chart = write(f"rendered/{app}/chart/Chart.yaml", {"apiVersion": "v2", "name": f"c{app}", "version": "1.0.0"})
        renderers.append(["helm", "template", chart.parent])
    return WORK / "rendered", renderers


def rendered() -> None:
    """check of 24 overlays and 12 charts, both cores"""
    root, renderers = repository()
    check: Command = [USHER, "check", root]
    summary = output_of([*check, "-o", "json"])["summary"]
    require((summary["objects"], summary["errors"]) == (len(renderers) * OBJECTS, 0), str(summary))

    def seconds(commands: list[Command]) -> float:
        return median_seconds(lambda: [subprocess.run(it, stdout=subprocess.DEVNULL, check=True) for it in commands], 1)

    serial, ours = fastest([renderers, [check]], seconds)
    show("the renderers, one after another", f"{serial:.2f} s")
    show("usher; cost against that", f"{ours:.2f} s", ours / serial)
