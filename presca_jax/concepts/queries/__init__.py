"""Questions, those who answer them, and the log of their answers."""
