"""A point cloud that can be orbited and pointed at."""
