"""The frugal learner's terms over the agent's own observation."""
