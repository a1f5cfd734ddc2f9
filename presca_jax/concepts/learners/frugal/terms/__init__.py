"""The simple statements about a frame from which rules are made."""
