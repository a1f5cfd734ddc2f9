import os
import shutil
import subprocess
import sys
from pathlib import Path

NEEDY = """
import pytest

def test_needs_a_program():
    pytest.skip("no such program")

def test_needs_data(shared_data):
    assert False
"""


def test_in_ci_a_test_that_lacks_its_dependency_fails(tmp_path):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_needy.py").write_text(NEEDY)
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": "true", "PRESCA_DATA": str(tmp_path / "absent")},
        capture_output=True,
        text=True,
    )
    assert "1 failed, 1 skipped, 1 error" in done.stdout
