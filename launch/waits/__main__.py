"""One process of the benchmark: python -m launch.waits OUTPUT (command WORDS | SCENARIO SIZE)."""

import importlib
import json
import os
import sys
from pathlib import Path

from launch.waits import stages


def main() -> None:
    output, scenario, *words = sys.argv[1:]
    stages.watch()
    if scenario == "command":
        sys.argv = ["presca", *words]
        with stages.timed(""):
            importlib.import_module("presca_jax.cli.main").main()
    else:
        module, function = scenario.split(".")
        getattr(importlib.import_module(f"launch.waits.{module}"), function)(words == ["large"])
    Path(output).write_text(json.dumps(stages.rows))
    if scenario.startswith("pages"):
        os._exit(0)  # the server runs until it is killed


if __name__ == "__main__":
    main()
