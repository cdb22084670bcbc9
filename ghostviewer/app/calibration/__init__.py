"""The calibration workspace: its state, its window, and one module a step."""
