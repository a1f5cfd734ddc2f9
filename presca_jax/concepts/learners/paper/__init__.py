"""Concept acquisition as in the paper, sections 4.1 to 4.4."""
