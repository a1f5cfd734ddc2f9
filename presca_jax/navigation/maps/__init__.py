"""True maps: read from users' files, or generated."""
