"""Starts the commands that serve a page."""

import importlib.util
from typing import Any

from presca_jax.cli.command import ADDRESS, Command, Flag
from presca_jax.cli.navigation import AVOIDING, CHECKPOINT, RADIUS, RESOLUTION
from presca_jax.errors import PrescaError

SERVE = Command(
    "serve",
    'watch the robot in a browser, ask it "why not?", and correct it',
    (
        CHECKPOINT,
        Flag("map", "a map of your own, offered beside the generated ones"),
        RESOLUTION,
        RADIUS,
        *AVOIDING,
        *ADDRESS,
    ),
)


def take_address(settings: dict[str, Any]) -> Any:
    """Removes the page's own settings, which are no part of a run's."""
    from presca_jax.runs.config import Address, build

    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise PrescaError('The pages need the web extra. In the repository: pip install ".[web]"')
    return build(
        Address, {flag.name: settings.pop(flag.name) for flag in ADDRESS if flag.name in settings}
    )


def open_page(command: str, settings: dict[str, Any], workdir: str | None) -> Any:
    from presca_jax.runs.gpus import avoid_preallocation

    address = take_address(settings)
    avoid_preallocation()  # a page is mostly idle, and others may share its GPU
    if command == "serve":
        from presca_jax.web.serve import serve

        serve(settings, workdir, address)
    if "participants" in settings:
        from presca_jax.web.study import run_study

        run_study(command, str(settings.pop("participants")), settings, workdir, address)
    from presca_jax.web.teaching import teach_in_browser

    return teach_in_browser(command, settings, workdir, address)
