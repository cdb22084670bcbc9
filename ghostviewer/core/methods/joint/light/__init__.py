"""Step 2: from counts to light."""
