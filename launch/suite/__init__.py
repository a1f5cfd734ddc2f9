"""Concepts in other people's environments: python -m launch.suite."""
