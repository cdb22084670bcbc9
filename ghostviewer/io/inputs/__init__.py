"""The formats that can be read, one module each. `format_table.py` holds their table."""
