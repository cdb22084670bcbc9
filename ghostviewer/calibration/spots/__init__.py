"""A GSF from flashlight spots."""
