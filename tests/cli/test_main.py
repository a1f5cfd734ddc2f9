import subprocess
import sys

import pytest

from presca_jax.cli.command import Command, Flag
from presca_jax.cli.main import _parse, commands, main


def test_help_lists_every_command_without_loading_jax():
    script = "import sys; from presca_jax.cli.main import main; main(['--help'])"
    script += "; sys.exit('jax' in sys.modules)"
    shown = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert all(f"  {name} " in shown.stdout for name in commands())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status", "--workdir=x", "--set=maps=3"], "has no setting 'maps'"),
        (["taech"], "Did you mean 'teach'"),
        (["teach", "--metod=paper"], "Did you mean '--method'"),
        (["teach", "--prefer=avoid", "in_storage_area"], "put quotes"),
        (["teach", "--set=seed"], "path.to.field=value"),
        (["teach", "--seed"], "Missing value"),
        (["teach", "--config=missing.toml"], "Cannot read missing.toml"),
        (["report", "--workdir=missing"], "not a workdir"),
        (["correct", "--step=1"], "--checkpoint is required"),
    ],
)
def test_a_mistake_is_one_message(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments)


def test_a_wish_or_a_zone_that_is_given_twice_holds_twice():
    command = Command("some", "", (Flag("prefer", ""), Flag("zones", "")))
    argv = ["some", "--prefer=avoid a", "--zones=a.yaml", "--prefer=avoid b", "--zones=b.yaml"]
    assert _parse(command, argv)[1] == {"prefer": "avoid a and avoid b", "zones": "a.yaml,b.yaml"}
