"""Spots and scenes in; a glare spread function and a sensor description out."""
