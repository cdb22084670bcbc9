"""Whole jobs that need no window."""
