"""The logs of small sensors, as their makers' own tools write them."""
