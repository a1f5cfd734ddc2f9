"""The networks that estimate subgoals, their checkpoints, and the weights that ship."""
