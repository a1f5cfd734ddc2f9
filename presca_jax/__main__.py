"""Lets `python -m presca_jax` stand in for `presca`."""

from presca_jax.cli.main import main

main()
