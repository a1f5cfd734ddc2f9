"""The simulated robot: its laser, its camera, distance fields and motion."""
