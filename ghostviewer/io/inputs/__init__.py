"""The formats that can be read, one module each. `io.formats` holds their table."""
