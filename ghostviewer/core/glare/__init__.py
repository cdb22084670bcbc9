"""The glare operator, its tables and its sums."""
