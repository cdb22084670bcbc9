"""The dialog that writes results."""
