"""The subgoal network: its data, its training and its checkpoints."""
