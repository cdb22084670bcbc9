"""Reports, tours and videos."""
