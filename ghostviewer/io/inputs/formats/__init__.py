"""One module for each format that is read. `format_table.py` lists them."""
