"""The commands for many runs at once."""

from presca_jax.cli.command import Command, Flag

EXECUTION = (
    Flag("executor", "for many runs: local (default) or slurm"),
    Flag("workers", "for many runs: how many at once (default: one a core, or one a GPU)"),
)

COMMANDS = (
    Command(
        "sweep",
        "run a command at every point of the [grid] in a --config file",
        (
            Flag("seeds", "repeat each point for so many seeds, counted up from --seed"),
            *EXECUTION,
            Flag("dry_run", "list the runs, and start none", is_switch=True),
        ),
    ),
    Command("status", "say what is done, running and failed in a --workdir"),
    Command("evaluate", "score a taught agent, or a navigation planner", EXECUTION),
)
