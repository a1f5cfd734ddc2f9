"""Photographs: reading them, choosing among them, and their features under a backbone."""
