"""Step 3: the glare in that light."""
