"""Arrays in, arrays out: the sensor model and the correction methods."""
