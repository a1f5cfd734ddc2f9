"""Scripts that reproduce tables and measure speed: `python -m launch.NAME`."""
