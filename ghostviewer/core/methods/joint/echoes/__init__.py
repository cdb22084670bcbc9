"""Step 4: the echoes in what is left, and the verdict on each."""
