"""Following a live source, and calibrating from one."""
