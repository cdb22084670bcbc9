"""The parts of a calibration that need files."""
