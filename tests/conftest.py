import os
from pathlib import Path

import hypothesis
import jax
import pytest

from presca_jax.envs.compiling import make_room

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")
NO_DATA = "no reference data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_in_ci((yield))


def failed_in_ci(report):
    """CI installs every dependency, so a skip there is a fault. Other people's data is no part of
    the project, and may be absent."""
    is_skip = report.skipped and isinstance(report.longrepr, tuple)
    if is_skip and os.environ.get("CI") and NO_DATA not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"CI skips nothing. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Shared with the commands that tests start, and kept out of the user's own cache."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(base / "xla"))
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="session")
def shared_data():
    """Other people's maps and reference outputs, which are not part of the project."""
    folder = Path(os.environ.get("PRESCA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{NO_DATA} at {folder}; set PRESCA_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    """Keeps features out of the user's own cache, and the hub's downloads where they are."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(home / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module", autouse=True)
def room_for_compiled_code():
    make_room()
