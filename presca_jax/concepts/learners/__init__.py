"""Ways to learn a concept from answers."""
