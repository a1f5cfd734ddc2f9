"""The agent for environments with too many states for a table."""
