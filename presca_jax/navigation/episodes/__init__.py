"""Whole episodes, alone or in batches, and their scores."""
