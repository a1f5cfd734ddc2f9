import fcntl
import tomllib
from pathlib import Path

import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.runs import config, jobs
from presca_jax.runs.config import Config, Typed
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.workdir import Job, execute, read_config

ROOT = Path(__file__).parents[2]


def typed(**settings):
    return config.build(TeachConfig, {k.replace("__", "."): Typed(v) for k, v in settings.items()})


def test_typed_values_take_their_fields_type():
    built = typed(maps="12", known="12", teacher_error=".1", method="Paper", frugal__active="FALSE")
    assert (built.maps, built.known, built.teacher_error) == (12, "12", 0.1)
    assert (built.method, built.frugal.active, built.frugal.max_questions) == ("paper", False, 80)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sead": "1"}, "Did you mean 'seed'"),
        ({"paper__positivs": "1"}, "Did you mean 'paper.positives'"),
        ({"max_questions": "1"}, "frugal.max_questions"),
        ({"method": "papr"}, "Did you mean 'paper'"),
        ({"teacher_error": "10"}, "teacher_error cannot be '10'.*<= 1"),
        ({"teacher_error": "nan"}, "teacher_error cannot be"),
        ({"seed": "many"}, "seed cannot be 'many'"),
    ],
)
def test_mistakes_name_the_field(settings, message):
    with pytest.raises(PrescaError, match=message):
        typed(**settings)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda p: p.name)
def test_every_shipped_config_is_valid(path):
    settings = config.read_settings(path)
    settings |= {"world": "DATA"} if "--world=DATA" in path.read_text() else {}
    job = jobs.find_job(settings.pop("command"), settings)
    assert isinstance(config.build(job.config, settings), job.config)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/sweeps/*")), ids=lambda p: p.name)
def test_every_shipped_sweep_can_be_planned(path, tmp_path):
    assert presca_jax.run("sweep", config=path, workdir=tmp_path, dry_run=True).result["runs"] > 1


def test_requirements_agree_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (ROOT / "requirements.txt").read_text().splitlines()[1:] == project["dependencies"]


class TestWorkdir:
    @staticmethod
    def job(run=lambda config, workdir: {"seed": config.seed}, **options):
        return Job("toy", Config, run, str, **options)

    def test_a_finished_run_is_not_repeated(self, tmp_path):
        execute(self.job(), Config(seed=3), tmp_path)
        again = self.job(lambda *_: pytest.fail("ran twice"))
        assert execute(again, Config(seed=3), tmp_path)[1] == {"seed": 3}
        assert read_config(tmp_path, Config) == Config(seed=3)

    def test_another_config_or_input_is_refused_by_name(self, tmp_path):
        source = tmp_path / "maps.txt"
        source.write_text("a")
        job = self.job(inputs=lambda config: {"maps": source})
        execute(job, Config(), tmp_path / "run")
        with pytest.raises(PrescaError, match="seed is 0 there and 1 here"):
            execute(job, Config(seed=1), tmp_path / "run")
        source.write_text("b")
        with pytest.raises(PrescaError, match="content of maps has changed"):
            execute(job, Config(), tmp_path / "run")

    def test_a_workdir_in_use_or_full_of_other_files_is_refused(self, tmp_path):
        (tmp_path / "run").mkdir()
        with (tmp_path / "run" / ".lock").open("w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            with pytest.raises(PrescaError, match="Another process"):
                execute(self.job(), Config(), tmp_path / "run")
        with pytest.raises(PrescaError, match="not from a presca run"):
            execute(self.job(), Config(), tmp_path)

    def test_a_refused_run_leaves_its_workdir_free(self, tmp_path):
        def refuse(config, workdir):
            raise PrescaError("bad input")

        with pytest.raises(PrescaError, match="bad input"):
            execute(self.job(refuse), Config(), tmp_path)
        assert execute(self.job(), Config(seed=1), tmp_path)[1] == {"seed": 1}
