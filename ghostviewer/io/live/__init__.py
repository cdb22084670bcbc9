"""Frames as they arrive: their sources, and the file that records them."""
