"""What is open, selected and set, and the workers behind it."""
