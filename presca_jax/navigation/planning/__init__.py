"""From a revealed map to subgoals, their estimated properties, and the one with the least Q."""
