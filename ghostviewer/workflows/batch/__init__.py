"""Correcting many frames."""
