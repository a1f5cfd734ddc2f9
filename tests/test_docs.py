"""The docs' links lead somewhere, their commands parse, and the tutorials run as written."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from presca_jax.agents.ppo import training
from presca_jax.cli import main as cli
from presca_jax.runs.workdir import read_result
from presca_jax.teaching.behaviour import load_behaviour

ROOT = Path(__file__).parents[1]
SOURCES = ("presca_jax", "launch", "examples", "tests")
PAGES = [ROOT / "README.md", ROOT / "WORKSPACE.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = re.findall(
        r"^ *presca (.*?)(?: --ros-args .*)?$", (ROOT / page).read_text(), re.MULTILINE
    )
    return [shlex.split(line, comments=True) for line in lines if not line.startswith("--")]


def uncounted(text):
    """Another processor's rounding can change a question, and so their number."""
    return re.sub(
        r"\d+(?= labels| questions,| missed|% sure|%\)| presca result| 1\.0\n)", "N", text
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    for target, _, anchor in (
        t.partition("#") for t in re.findall(r"\]\((?!https:)(.+?)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    for words in commands(page):
        cli._parse(cli.commands()[words[0]], words)


@pytest.mark.slow
def test_the_environment_tutorial(tmp_path, monkeypatch):
    """PPO gets one round here. configs/sweeps/environments.toml runs it in full."""
    code = blocks("docs/environments.md", "python")[0]
    assert code == (ROOT / "presca_jax/envs/cats.py").read_text() and code.count("\n") < 60
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("yard.py").write_text(code)
    check, teach = commands("docs/environments.md")
    cli.main(check)
    short = ("agent.ppo.max_rounds=1", "agent.ppo.updates_a_round=1", "agent.max_steps=30")
    cli.main([*teach, "--workdir=taught", *(f"--set={setting}" for setting in short)])
    result = read_result(Path("taught"))
    assert result["label_queries"] <= 30 and max(result["classifier"].values()) < 0.02
    monkeypatch.setattr(training, "train", lambda *_, **__: pytest.fail("trained again"))
    cli.main(["evaluate", "--checkpoint=taught", "--workdir=again"])
    taught, again = (load_behaviour(Path(run))["after"] for run in ("taught", "again"))
    for film, repeated in zip(taught, again, strict=True):
        np.testing.assert_array_equal(film.frames, repeated.frames)
        assert film.believed["next_to_cat"].shape == (len(film.frames),)
    assert len({film.frames.tobytes() for film in taught}) > 1


@pytest.mark.slow
def test_the_python_guide_and_the_readme_run_as_they_stand(tmp_path, monkeypatch):
    for number, page in enumerate(("README.md", "docs/in-python.md")):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        exec("\n".join(blocks(page, "python")), made := {})
        assert made["concept"].verdict == "learned"
        assert made["agent"].scores["preference_aligned"] == 1
        assert [path.name for path in Path().iterdir()] == ["careful"]


def test_the_sweep_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("grid.toml").write_text("\n".join(blocks("docs/sweeps.md", "toml")))
    cli.main(commands("docs/sweeps.md")[0])
    assert "4 runs: 4 waiting" in capsys.readouterr().out


@pytest.mark.slow
def test_the_teaching_tutorial_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = "docs/first-teaching.md"
    for words, shown in zip(commands(page), blocks(page, "text"), strict=True):
        cli.main(words)
        assert uncounted(capsys.readouterr().out) == uncounted(shown)
    for page, block in (
        ("docs/formats.md", 0),
        ("docs/environments.md", 1),
        ("docs/commands.md", 0),
    ):
        exec(blocks(page, "python")[block], {})
        assert uncounted(capsys.readouterr().out) == uncounted(blocks(page, "text")[block])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    sources = [str(path) for top in SOURCES for path in (ROOT / top).rglob("*.py")]
    for name in set(re.findall(r"`([\w/]+\.py)`", page.read_text())) - {"yard.py", "mine.py"}:
        assert any(source.endswith(f"/{name}") for source in sources), name
