"""Cameras, clouds, colours, layers and pictures, without Qt."""
