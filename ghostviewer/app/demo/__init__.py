"""Showing the work to others: the presentation, the sandbox, sharing, the start screen and the About box."""
