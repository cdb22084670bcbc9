"""Compiling, threads, vector lanes, pages and memory: the only place that knows numba's insides."""
