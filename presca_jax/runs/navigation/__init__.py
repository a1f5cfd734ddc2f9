"""The jobs of the navigating robot: train, evaluate, navigate, explain, intervene and map."""
