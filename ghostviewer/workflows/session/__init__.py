"""What is open, and how it is saved and reproduced."""
