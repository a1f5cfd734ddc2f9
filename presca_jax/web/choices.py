"""What was last chosen on the "why not?" page. It is kept in the workdir, for after a restart."""

import threading
from pathlib import Path
from typing import Any

import msgspec

from presca_jax.storage.files import Format, read_json, write_json
from presca_jax.web.episode_store import Step, Trip

CHOICES = Format("presca page choices", cure="Delete it, and the page starts afresh.")


class Tick(msgspec.Struct):
    words: str
    is_ticked: bool
    may_cross: bool


class Choices(msgspec.Struct):
    trip: Trip
    step: Step | None  # `None` until the robot is sent
    ticks: list[Tick]
    is_teaching: bool = False


class LastChoices:
    """They hold only under the same settings, so that a new `--map` or `--prefer` shows."""

    def __init__(self, path: Path, settings: msgspec.Struct) -> None:
        self._path, self._settings = path, msgspec.json.decode(msgspec.json.encode(settings))
        self._writing = threading.Lock()
        stored = read_json(path, CHOICES) if path.exists() else {}
        # A setting that was added since is unset by default.
        before = dict.fromkeys(self._settings) | stored.get("settings", {})
        self.latest: Any = stored.get("choices") if before == self._settings else None

    def keep(self, choices: Choices) -> None:
        with self._writing:
            self.latest = msgspec.to_builtins(choices)
            write_json(self._path, CHOICES, {"settings": self._settings, "choices": self.latest})
