"""Whole recordings: their objects, and how two of them differ."""
