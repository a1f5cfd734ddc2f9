"""Lists what a checkout offers to programs. Run on a released commit, it prints interface.json."""

import importlib
import inspect
import json

from presca_jax.runs import config, jobs

PACKAGES = ("", ".concepts", ".envs", ".explanations", ".navigation", ".preferences")
COMMANDS = (
    *("teach", "correct", "causes", "check", "evaluate", "explain"),
    *("train", "navigate", "intervene", "map"),
)


def parameters(function):
    """Each as its name, how it is passed, and whether it may be left out."""
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, p.default is not p.empty] for p in found]


def signatures():
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(f"presca_jax{package}")
        for name in module.__all__:
            offered = {name: getattr(module, name)}
            if inspect.isclass(owner := offered[name]):
                methods = inspect.getmembers(owner, inspect.isfunction)
                offered |= {f"{name}.{key}": each for key, each in methods if key[0] != "_"}
                if issubclass(owner, Exception) or getattr(owner, "_is_protocol", False):
                    del offered[name]
            found |= {f"{module.__name__}.{key}": parameters(f) for key, f in offered.items()}
    return found


def defaults():
    import msgspec

    def of(struct):
        found = {}
        for field in msgspec.structs.fields(struct):
            if field.default_factory is not msgspec.NODEFAULT:
                found[field.name] = field.default_factory()
            else:
                found[field.name] = "required" if field.required else field.default
        return json.loads(json.dumps(config.flatten(msgspec.to_builtins(found))))

    kinds = {command: jobs.find_job(command, {}).config for command in COMMANDS}
    for command in ("evaluate", "explain"):
        kinds[f"{command} a teaching"] = jobs.module("teaching", command).JOB.config
    return {command: of(kind) for command, kind in kinds.items()}


if __name__ == "__main__":
    sections = {"signatures": signatures(), "defaults": defaults()}
    entries = (
        ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in section.items())
        for section in sections.values()
    )
    print('{{"signatures": {{\n{}\n}}, "defaults": {{\n{}\n}}}}'.format(*entries))
