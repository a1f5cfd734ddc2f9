"""The commands that train, run and question the robot."""

from presca_jax.cli.command import Command

COMMANDS: tuple[Command, ...] = ()
