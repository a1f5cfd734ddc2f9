"""Rules of the form "this colour, at this pixel near the agent"."""
