"""The formats that results are written in, one module each. `io.writers` holds their table."""
