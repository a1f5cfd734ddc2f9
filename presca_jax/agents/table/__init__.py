"""The tabular agent: Q-learning, and exact planning over a state graph."""
