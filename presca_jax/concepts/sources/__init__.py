"""Where a learner gets its frames and transitions."""
