"""Pictures of a frame that can be panned, zoomed and pointed at."""
