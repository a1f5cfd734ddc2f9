"""Floors that the robot learns to recognise and keeps off."""
