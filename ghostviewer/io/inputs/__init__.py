"""The formats that can be read, one module each. `io.readers` holds their table."""
