"""A rule in Python: a Pod's images must come from one of the given registries."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import types

SETTINGS_SCHEMA = {
    "type": "object",
    "required": ["registries"],
    "additionalProperties": False,
    "properties": {"registries": {"description": "The hosts to allow.", "type": "array", "items": {"type": "string"}}},
}

# componentize-py makes a new Rule for each call, so the settings live here.
prefixes: list[str] = []


class Rule(exports.Rule):
    def describe(self) -> types.Description:
        return types.Description("trusted-images", "0.1.0", __doc__, json.dumps(SETTINGS_SCHEMA))

    def configure(self, settings: str) -> types.Registration:
        given = json.loads(settings)
        registries = given.pop("registries", None)
        if given:
            raise Err(types.SettingsError(next(iter(given)), "unknown key"))
        if not isinstance(registries, list):
            raise Err(types.SettingsError("registries", "it must be a list of hosts"))
        prefixes[:] = [f"{host}/" for host in registries]

        pod = types.Kind("v1", "Pod", types.Scope.NAMESPACED)
        writes = [types.Operation.CREATE, types.Operation.UPDATE]
        matches = [types.Match(pod, writes, part, offline_only=False) for part in ("", "ephemeralcontainers")]
        return types.Registration(matches, reads=[], denies=True, patches=False, claims=False)

    def index(self, object: types.Object) -> list[types.Entry]:
        return []

    def evaluate(self, request: types.Request) -> types.Verdict:
        spec = json.loads(request.object or "{}").get("spec") or {}
        findings = []
        for group in ("initContainers", "containers", "ephemeralContainers"):
            for position, container in enumerate(spec.get(group) or []):
                image = container.get("image") or ""
                if not image.startswith(tuple(prefixes)):
                    message = f"image {image} is not from a trusted registry"
                    findings.append(types.Finding(types.Severity.ERROR, message, f"spec.{group}[{position}].image"))
        return types.Verdict(findings, code=None, patch=None, output=None, claims=[])
