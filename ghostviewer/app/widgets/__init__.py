"""Building blocks that know nothing of the app's state."""
