"""Agents that follow a preference, and wrappers that give one to other libraries."""
