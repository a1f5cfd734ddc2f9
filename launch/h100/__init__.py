"""Compiles the accelerator path for an H100 with no card present, and reads what came out."""
