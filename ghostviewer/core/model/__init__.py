"""What a sensor, a capture, a GSF, the settings and a result are."""
