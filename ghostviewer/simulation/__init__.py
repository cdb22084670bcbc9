"""Scenes in, simulated captures out."""
