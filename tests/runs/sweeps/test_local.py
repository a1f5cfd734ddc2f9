import collections
import csv
import subprocess
import sys
import time
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import presca_jax
from presca_jax import PrescaError
from presca_jax.cli.main import main
from presca_jax.runs.sweeps.plan import make_plan
from presca_jax.runs.sweeps.spec import read_spec

SQUARE = "tests.support.toys:square"
NOTE = "=<b>$x_1$</b> | 5%"


def sweep(workdir, **settings):
    return presca_jax.run("sweep", workdir=workdir, **{"command": SQUARE} | settings)


def rows_in(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def starts(workdir):
    return collections.Counter((workdir / ".starts").read_text().split())


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    cases = [{"x": 3, "note": NOTE}, {"x": -1}, {"x": 2}]
    return sweep(tmp_path_factory.mktemp("mixed"), cases=cases, seeds=3)


def test_a_failed_run_says_why_and_the_rest_run(mixed, capsys):
    rows = rows_in(mixed.workdir / "results.csv")
    assert [row["y"] for row in rows] == ["9.0", "10.0", "11.0", "", "", "", "4.0", "5.0", "6.0"]
    assert (rows[3]["status"], rows[3]["error"]) == ("failed", "ValueError: negative")
    assert (rows[0]["result.x"], rows[0]["about.note"]) == ("3.0", "'" + NOTE)
    assert (mixed.workdir / rows[0]["workdir"] / "result.json").exists()
    assert mixed.result["failure"].startswith("3 of 9 runs failed")
    main(["status", f"--workdir={mixed.workdir}"])
    assert capsys.readouterr().out.startswith("9 runs: 6 done, 3 failed.")


def test_the_report_counts_failures_and_keeps_text_as_text(mixed):
    page, table, markdown, latex = presca_jax.report(mixed.workdir)
    first, failed, _ = rows_in(table)
    assert [float(first[f"y.{part}"]) for part in ("low", "mean", "high")] == [9, 10, 11]
    assert (failed["done"], failed["failed"], failed["y.mean"]) == ("0", "3", "")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page.read_text())
    assert "b" not in dict(tags)
    assert {about["src"][:5] for tag, about in tags if tag == "img"} == {"data:"}
    assert "ValueError: negative" in page.read_text()
    assert r"\| 5%" in markdown.read_text()
    assert r"\$x\_1\$" in latex.read_text()


def test_only_what_is_new_runs_and_a_dead_worker_is_replaced(tmp_path):
    sweep(tmp_path, grid={"x": [1, 2]}, workers=1)
    grown = sweep(tmp_path, grid={"x": [1, -2, 2, 3]}, workers=1)
    assert sorted(starts(tmp_path).values()) == [1, 1, 1, 1]
    assert (grown.result["done"], grown.result["failed"]) == (3, 1)
    assert "SIGKILL" in rows_in(tmp_path / "results.csv")[1]["error"]
    with pytest.raises(PrescaError, match="note is None there and 'b' here"):
        sweep(tmp_path, grid={"x": [1]}, note="b")


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_table(tmp_path):
    (tmp_path / "s.toml").write_text(f'command = "{SQUARE}"\npause_s = 0.2\nseeds = 8\n')
    flags = ["sweep", f"--config={tmp_path}/s.toml", f"--workdir={tmp_path}/killed"]
    process = subprocess.Popen([sys.executable, "-m", "presca_jax", *flags])
    while process.poll() is None and len(list(tmp_path.glob("killed/runs/*/result.json"))) < 2:
        time.sleep(0.02)
    process.kill()
    process.wait()
    finished = [path.parent.name for path in tmp_path.glob("killed/runs/*/result.json")]
    assert 2 <= len(finished) < 8
    main(flags)
    main([*flags[:2], f"--workdir={tmp_path}/whole"])
    assert {starts(tmp_path / "killed")[name] for name in finished} == {1}
    assert len({(tmp_path / f"{w}/results.csv").read_bytes() for w in ("killed", "whole")}) == 1


def test_a_function_s_files_forks_and_missing_figures(tmp_path):
    (tmp_path / "data").write_text("5")
    cases = [{"case": "some", "nan_at": 1}, {"case": "dies", "dies": True}]
    job = {"command": "tests.support.toys:reader", "data": tmp_path / "data", "dies": False}
    first = sweep(tmp_path / "w", cases=cases, seeds=2, workers=1, **job)
    table = (first.workdir / "results.csv").read_text()
    assert (first.result["done"], table.count("SIGKILL")) == (2, 2)
    assert "5, from 1 of 2 runs" in presca_jax.report(first.workdir)[2].read_text()
    again = {"workdir": first.workdir, "config": first.workdir / "config.toml", "dry_run": True}
    assert "done    case=some seed=1" in presca_jax.run("sweep", **again).summary
    (tmp_path / "data").write_text("6")
    assert presca_jax.run("sweep", **again).result["done"] == 0


def test_a_dry_run_lists_the_runs_and_writes_nothing(tmp_path, capsys):
    (tmp_path / "s.toml").write_text('command = "teach"\n[grid]\nfrugal.active = [true, false]\n')
    flags = [f"--config={tmp_path}/s.toml", f"--workdir={tmp_path}/w", "--set=grid.seed=4,5"]
    main(["sweep", *flags, "--dry_run"])
    assert "waiting frugal.active=False seed=5\n4 runs" in capsys.readouterr().out
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": {"x": [1], "sead": [1]}}, "Did you mean 'seed'"),
        ({"grid": {"x": [1, 2, "three"]}}, "x cannot be 'three'"),
        ({"grid": {"x": 1}}, "grid.x must be a list"),
        ({"grid": {"x": []}}, "one or more"),
        ({"grid": {"x": range(1000)}, "seeds": 1000}, "1,000,000 runs, and the limit is 200,000"),
        ({"grid": {"x": [1]}, "cases": [{"x": 2}]}, r"both in \[\[cases"),
        ({"grid": {"x": [float("inf")]}}, "finite number"),
        ({"cases": [{"case": "a"}, {"case": "a", "x": 1}]}, "Two cases are named 'a'"),
        ({"worker": 1}, "Did you mean 'workers'"),
        ({"slurm": {"gpu": 1}}, "Did you mean 'slurm.gpus'"),
        ({"command": "tech"}, "Did you mean 'teach'"),
        ({"command": "teach", "teacher": "web"}, "unattended"),
        ({"command": "no.such:function"}, "Cannot load"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(tmp_path, settings, message):
    with pytest.raises(PrescaError, match=message):
        sweep(tmp_path / "w", **settings)
    assert not (tmp_path / "w").exists()


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=4, unique=True)] * 2)
def test_a_name_depends_on_the_config_alone(xs, seeds):
    def names(**settings):
        return [run.name for run in make_plan(read_spec({"command": SQUARE, **settings})).runs]

    grid = names(**{"grid.x": xs, "grid.seed": seeds})
    assert len(set(grid)) == len(grid)
    assert grid == [names(seed=seed, x=float(x), note="")[0] for x in xs for seed in seeds]


def test_a_worker_that_grows_is_kept(tmp_path):
    sweep(tmp_path, command="tests.support.toys:grows", seeds=2, workers=1)
    first, second = rows_in(tmp_path / "results.csv")
    assert first["status"] == second["status"] == "done" and first["pid"] == second["pid"]
