"""Step 1: what a frame shows of its own sensor."""
