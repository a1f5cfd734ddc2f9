"""The planner on a real robot: its grids, its camera, its scans and its recorded drives."""
