"""Programs written against commit 81b3f16 keep working. Nothing in this folder is made again.

The examples are those of that commit's docs.
"""

import json
import runpy
from pathlib import Path

import pytest

from tests.released import interface

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "interface.json").read_text())


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_every_call_still_binds(name):
    old, new = RELEASED["signatures"][name], interface.signatures()[name]
    positional = [[key for key, kind, _ in each if kind[0] == "P"] for each in (old, new)]
    assert positional[1][: len(positional[0])] == positional[0]
    assert {key for key, _, _ in old} <= {key for key, _, _ in new}
    required = [{key for key, _, is_optional in each if not is_optional} for each in (old, new)]
    assert required[1] <= required[0]


@pytest.mark.parametrize("command", RELEASED["defaults"])
def test_every_setting_keeps_its_name_and_default(command):
    old, new = RELEASED["defaults"][command], interface.defaults()[command]
    assert {field: new.get(field, "gone") for field in old} == old


@pytest.mark.slow
def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # The README's example fills the vocabulary that another opens.
    paths = sorted(HERE.glob("example_*.py"), key=lambda path: "readme" not in path.name)
    made = {path.stem.removeprefix("example_"): runpy.run_path(str(path)) for path in paths}
    assert "aligned 100%" in made["readme_0"]["run"].summary
    assert 0 < made["teaching_0"]["inside"].mean() < 0.5
    assert made["environments_1"]["success"].shape == (3, 2)
    assert made["navigation_0"]["end"].status == 1
    assert made["navigation_1"]["decision"].waypoint[0] > 6
    assert made["explanations_0"]["answer"].changes
