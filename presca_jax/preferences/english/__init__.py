"""Reads a wish in plain English into the preference language, or asks what was meant."""
