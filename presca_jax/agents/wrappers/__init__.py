"""A preference as a wrapper around an environment, for agents trained elsewhere."""
