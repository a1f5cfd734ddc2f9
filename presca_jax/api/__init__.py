"""The objects of the Python API, which the commands and the pages drive."""
