"""Parses the command line, runs one command, and prints its summary or one error."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from presca_jax import __version__
from presca_jax.cli import memory, navigation, node, pages, sweeps, teaching
from presca_jax.cli.command import ADDRESS, PARTICIPANTS, Command, Flag
from presca_jax.errors import PrescaError, unknown
from presca_jax.storage import cache

_COMMON = (
    Flag("workdir", "the folder for results; the same command resumes there"),
    Flag("seed", "the random seed, for a command that draws anything by chance (default: 0)"),
    Flag("config", "a TOML file of settings, which flags override"),
    Flag("set", "path.to.field=value, for any field of the config; repeatable"),
)
_JOINED = {"prefer": " and ", "zones": ",", "allow_unsettled": ","}
"""Given twice, both hold. Of any other flag, the last counts."""


def commands() -> dict[str, Command]:
    """A command that both families offer takes the flags of both."""
    table: dict[str, Command] = {}
    for command in (
        *teaching.COMMANDS,
        *navigation.COMMANDS,
        node.ROS,
        pages.SERVE,
        *sweeps.COMMANDS,
    ):
        first = table.setdefault(command.name, command)
        merged = {flag.name: flag for flag in (*first.flags, *command.flags)}
        table[command.name] = first._replace(flags=tuple(merged.values()))
    return table


def main(argv: Sequence[str] | None = None) -> None:
    # Importing and tracing make many objects and little garbage: searching it cost 3 s a command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # An environment that starts pygame would otherwise catch SIGTERM, and the command would go on.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    if argv is None:  # the process is ours
        cache.keep_traces()
        if sys.argv[1:2] == ["train"]:
            memory.keep_freed_memory()
    try:
        print(_respond(list(sys.argv[1:] if argv is None else argv)))
    except PrescaError as error:
        sys.exit(f"presca: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"presca: {place}{error.strerror or error}.")
    except KeyboardInterrupt:
        print("presca: interrupted. Repeat the command to resume.", file=sys.stderr)
        sys.exit(130)


def _respond(argv: list[str]) -> str:
    table = commands()
    if not argv or argv[0] in ("-h", "--help", "help"):
        return _overview(table)
    if argv[0] == "--version":
        return f"presca {__version__}"
    if argv[0] not in table:
        raise unknown("command", argv[0], table)
    command = table[argv[0]]
    if {"-h", "--help"} & set(argv):
        return _usage(command)
    own, for_ros = node.split_arguments(argv) if command.name == "ros" else (argv, [])
    return _call(command, *_parse(command, own), for_ros)


def _parse(command: Command, argv: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Returns the words after the command, and the settings by config field."""
    from presca_jax.runs.config import Typed

    values = flags.FlagValues()
    offered = (*command.flags, *_COMMON)
    for flag in offered:
        define: Any = flags.DEFINE_bool if flag.is_switch else flags.DEFINE_string
        define = flags.DEFINE_multi_string if flag.name in ("set", *_JOINED) else define
        define(flag.name, None, flag.help, flag_values=values)
    try:
        words = values(argv)[1:]
    except flags.UnrecognizedFlagError as error:
        raise unknown("flag", f"--{error.flagname}", (f"--{f.name}" for f in offered)) from error
    except flags.Error as error:
        raise PrescaError(f"{error}.") from error
    if words and not command.words:
        raise PrescaError(
            f"Unexpected {words[0]!r}. Write flags as --name=value, and put quotes around a "
            "value with spaces."
        )
    settings: dict[str, Any] = {}
    for assignment in values["set"].value or ():
        field, equals, text = assignment.partition("=")
        if not equals:
            raise PrescaError(f"--set takes path.to.field=value, not {assignment!r}.")
        settings[field.strip()] = Typed(text)
    for flag in offered:
        if flag.name != "set" and (value := values[flag.name].value) is not None:
            text = _JOINED[flag.name].join(value) if flag.name in _JOINED else value
            settings[flag.field or flag.name] = Typed(text)
    return words, settings


def _call(command: Command, words: list[str], settings: dict[str, Any], for_ros: list[str]) -> str:
    from presca_jax.progress import lines_to_pipes
    from presca_jax.runs import api, early
    from presca_jax.runs.sweeps.sweep import status

    shown: list[str] = []

    def show(summary: str) -> None:
        print(summary, flush=True)
        shown.extend(summary.splitlines())

    config = settings.pop("config", None)
    if command.name in ("vocabulary", "report", "status"):  # they take one folder from any config
        if extra := set(settings) - {"workdir", "vocabulary", "seed"}:
            raise PrescaError(f"`presca {command.name}` has no setting {min(extra)!r}.")
        settings = (api.read_extended(Path(config)) if config else {}) | settings
    if command.name == "vocabulary":
        from presca_jax.runs.teaching.vocabulary import manage

        return manage(settings.get("vocabulary"), words)
    if command.name in ("report", "status"):
        if "workdir" not in settings:
            raise PrescaError("--workdir is required: the run or the sweep to look at.")
        if command.name == "status":
            return status(Path(settings["workdir"]))
        return "\n".join(map(str, api.report(settings["workdir"])))
    settings = api.merge_settings(command.name, config, settings)
    workdir = settings.pop("workdir", None)
    if command.name == "ros":
        return node.run_node(settings, workdir, for_ros)
    is_taught_by_a_person = str(settings.get("teacher")).lower() == "web"
    if command.name == "serve" or (command.name in ("teach", "learn") and is_taught_by_a_person):
        run = pages.open_page(command.name, settings, workdir)
    elif misplaced := [f.name for f in (*ADDRESS, PARTICIPANTS) if f.name in settings]:
        raise PrescaError(f"--{misplaced[0]} is for the page. Add --teacher=web, or drop it.")
    else:
        with lines_to_pipes(), early.listening(show):
            run = api.run(command.name, workdir=workdir, **settings)
    rest = [line for line in run.summary.splitlines() if line not in shown]
    text = "\n".join([*rest, f"Workdir: {run.workdir}"])
    if "failure" in run.result:
        print(text)
        raise PrescaError(run.result["failure"])
    return text


def _overview(table: dict[str, Command]) -> str:
    rows = "\n".join(f"  {name:<12}{command.summary}" for name, command in table.items())
    return (
        "Steer and question an agent in your own terms.\n\n"
        f"Usage: presca COMMAND [--flag=value ...]\n\n{rows}\n\n"
        "`presca COMMAND --help` lists a command's flags."
    )


def _usage(command: Command) -> str:
    rows = "\n".join(f"  --{flag.name:<16}{flag.help}" for flag in (*command.flags, *_COMMON))
    call = " ".join(filter(None, ("presca", command.name, command.words, "[--flag=value ...]")))
    return f"{command.summary[0].upper()}{command.summary[1:]}.\n\nUsage: {call}\n\n{rows}"
