"""Replaces an action that, by what the agent believes, would lead to breaking a hard clause."""
