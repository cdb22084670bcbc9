"""A GSF from ordinary captures."""
