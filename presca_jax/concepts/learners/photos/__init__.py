"""Learns a region of photographs from a few answers about single points."""
