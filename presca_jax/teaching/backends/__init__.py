"""The agents that can be made to follow a preference."""
