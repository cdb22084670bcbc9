"""The formats that results are written in, one module each. `writers.py` holds their table."""
