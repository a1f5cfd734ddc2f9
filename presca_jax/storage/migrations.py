"""What earlier releases stored, as today's code reads it. No other module knows the old forms.

The frugal learner once had no audit, and later `frugal.audit=false` selected that version. It had
a classifier of its own, and asked other questions than today's. Before it could read observations,
it had fewer terms off a lattice, and so asked other questions there.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from presca_jax.errors import PrescaError

Settings = dict[str, Any]


class _Removed(NamedTuple):
    value: Any
    """The one that describes what always happens now."""
    reason: str


_REMOVED = {"frugal.audit": _Removed(True, "the frugal learner always audits")}
_EARLIER_DEFAULTS: tuple[Settings, ...] = (
    {"photos.patches": 768, "photos.mask_patches": 1408, "photos.first_frames": 16},
    {"distillation.frames": 240, "distillation.steps": 1500},
)
"""A section is taken for the defaults only where a run recorded all of these."""


def stored_settings(settings: Mapping[str, Any], is_recorded: bool = True) -> Settings:
    """A run's recorded settings, by dotted path, less the fields that no longer exist. From
    before the quick network, what was then a default is today's default. Before `robot`,
    a checkpoint always drove the robot that it was trained for."""
    if is_recorded and {"checkpoint", "max_steps"} <= settings.keys():
        settings = {"robot": "checkpoint", **settings}
    sections = () if "distillation.trunk" in settings else _EARLIER_DEFAULTS
    usual = {field for each in sections if each.items() <= settings.items() for field in each}
    return {field: value for field, value in settings.items() if field not in {*_REMOVED, *usual}}


def removed(settings: Mapping[str, Any]) -> Settings:
    """The others. A switch that was typed is read."""
    switches = {"true": True, "false": False}
    fields = settings.keys() & _REMOVED.keys()
    return {field: switches.get(str(settings[field]).lower(), settings[field]) for field in fields}


def withdrawn(settings: Mapping[str, Any]) -> Settings:
    """Those of them that ask for something that can no longer be done."""
    return {k: value for k, value in removed(settings).items() if value != _REMOVED[k].value}


def settings_in(path: Path, settings: Mapping[str, Any]) -> Settings:
    """Those of a config file. Unless a run wrote it, what can no longer be done stays in, to be
    refused. So it does in a sweep's, where it is part of the runs' names."""
    run = path.parent.parent if path.parent.name == "world" else path.parent
    is_of_a_run = path.name == "config.toml" and (run / "run.json").is_file()
    is_recorded = is_of_a_run and not (run / "sweep.json").is_file()
    return stored_settings(settings, is_recorded) | ({} if is_recorded else withdrawn(settings))


def refuse_removed(settings: Mapping[str, Any]) -> None:
    for field in removed(settings):
        raise PrescaError(
            f"{field} has been removed: {_REMOVED[field].reason}. Leave it out. To open a run that "
            "was made with it, pass --workdir=DIR --config=DIR/config.toml."
        )


def for_replay(recorded: Mapping[str, Any]) -> Settings:
    """A teaching from before the audit on the agent's own states has no answers for it."""
    return {} if "agent.audit_questions" in recorded else {"agent.audit_questions": 0}


def classifier(kind: str, arrays: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """One of the kind `rules` is a formula over colour rules, with a locator for its scene."""
    if kind == "formula":
        return kind, arrays | {"terms": {n: _term(term) for n, term in arrays["terms"].items()}}
    if kind == "region":
        return kind, _region(arrays)
    if kind != "rules":
        return kind, arrays
    probes = dict(arrays["glimpse"])
    locator = probes.pop("locator")
    pixels = {"probes": probes, "rules": arrays["rules"], "votes": arrays["votes"]}
    terms = {"0": {"pixels": pixels}}
    return "formula", {"locator": locator, "terms": terms, "truth_table": arrays["truth_table"]}


def table_agent(arrays: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held action values, with minus infinity for all where the agent gives up."""
    if (q := arrays.get("q")) is None:
        return arrays
    actions = np.where(np.isneginf(q.max(axis=-1)), -1, q.argmax(axis=-1))
    return {"actions": actions.astype(np.int16), "symbols": arrays["shaping"]["symbols"]}


def _region(arrays: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, answers had no colour, and both pulls on a patch were whole."""
    head = arrays["head"]
    if "pulls" in head["embedding"]:
        return arrays
    added = {"pulls": np.ones(2, np.float32), "whitening": np.zeros((3, 3), np.float32)}
    points = np.pad(head["points"], ((0, 0), (0, 4)))
    head = head | {"embedding": head["embedding"] | added, "points": points}
    quick = {"quick": _student(arrays["student"])} if "student" in arrays else {}
    return arrays | {"head": head} | quick


def _student(layers: dict[str, Any]) -> dict[str, Any]:
    """The earlier small network, as a quick network that gives the same logits.

    It read a frame of 48×64 in patches of 4, as `frame / 64 - 2`, and the height of each patch.
    """
    first, last = layers["Dense_0"], layers["Dense_1"]
    patches, by_height = first["kernel"][:-1], first["kernel"][-1]
    weights = {
        "patches": patches.reshape(4, 4, 3, -1) / 64,
        "bias": first["bias"] - 2 * patches.sum(axis=0),
        "heights": np.linspace(-1, 1, 12, dtype=np.float32)[:, None, None] * by_height,
        "last": last["kernel"][None, None],
        "last_bias": last["bias"],
    }
    nodes = [
        ("read", "conv", ("image", "patches", "bias"), 4),
        ("placed", "add", ("read", "heights"), 1),
        ("x0", "relu", ("placed",), 1),
    ]
    for n in range(2):
        weights |= {f"{part}{n}": layers[f"Conv_{n}"][part] for part in ("kernel", "bias")}
        nodes += [
            (f"conv{n}", "conv", (f"x{n}", f"kernel{n}", f"bias{n}"), 1),
            (f"relu{n}", "relu", (f"conv{n}",), 1),
            (f"x{n + 1}", "add", (f"x{n}", f"relu{n}"), 1),
        ]
    nodes.append(("logits", "conv", ("x2", "last", "last_bias"), 1))
    trunk, head = (np.frombuffer(json.dumps(each).encode(), np.uint8) for each in ([], nodes))
    graphs = {"trunk": {"nodes": trunk}, "head": {"nodes": head, "weights": weights}}
    return graphs | {"shape": np.array([48, 64]), "agrees": np.array(True)}


def _term(stored: dict[str, Any]) -> dict[str, Any]:
    """A `shape_limit` measured the whole of two things, and counted each pixel in full."""
    if (old := stored.get("shape_limit")) is None:
        return stored
    ones = np.ones((2, 3), np.float32)
    parts = {"backdrop": -ones, "contrast": ones[:, 0], "reach_px": ones[:, :2]}
    limit = {
        "parts": parts | {"labels": old["things"]},
        "views": np.zeros(2, np.int32),
        "template": np.zeros((2, 8), np.float32),
        "measure": np.int32(old["measure"] + 5 * (old["measure"] >= 8)),
        "bounds": old["bounds"],
    }
    return {"part_limit": limit}


def asked_otherwise(config: Mapping[str, Any]) -> bool:
    """Of a `config.toml`, as it is written. `confidence` came with the audit, and `reads` with the
    present terms off a lattice. Only Minecraft is known by its name to have one."""
    frugal = config.get("frugal")
    if frugal is None or config.get("method") != "frugal":
        return False
    had_no_audit = frugal.get("audit") is False or "confidence" not in frugal
    return had_no_audit or ("reads" not in frugal and config.get("env") != "minecraft")
