"""Metrics, comparisons and cuts through results."""
