"""PPO under hard clauses, and under preferences that it never saw."""
