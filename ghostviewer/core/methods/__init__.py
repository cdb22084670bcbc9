"""The correction methods, one module each."""
