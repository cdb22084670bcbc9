"""One module for each format that is written. `writers.py` lists them."""
