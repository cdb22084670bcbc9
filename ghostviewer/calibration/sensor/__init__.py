"""A sensor's timing and bad pixels, from its own captures."""
