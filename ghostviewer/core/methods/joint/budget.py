"""The error budget: every way in which the forward model is allowed to be wrong, as standard deviations.

docs/method.md gives the model. Shot noise needs no constant. The glare's own error is measured from each frame, and
falls back on the GSF's stated uncertainty. The values were chosen on simulated sensors, but for the pulse's, which
also cover the measured TMF8820.
"""

# Counting the armed SPADs.
REVIVAL_BINS, REVIVAL_SHARE = 0.4, 0.01
"""When SPADs wake: this many bins, and this share of the dead time."""
EARLY_REVIVAL_SHARE = 0.1
"""How much sooner than described afterpulses may begin."""
FLOAT_RESOLUTION = 1e-6
"""The share of the trials to which float32 can count them."""
STARVED_SHARE = 0.03
"""With a smaller share of its SPADs armed, a pixel's counts no longer give its light, and a fitted pulse stands in."""

# What follows an echo, and what lies under it. Each is a share of what was subtracted.
AFTERPULSES = 0.3
SLOW_TAIL = 0.25
TRAIL_PER_PHOTON = 0.08
"""Behind a saturated echo, whose flux is extrapolated, the doubts of its trail grow by this share."""
HAZE, UNSEEN_HAZE = 0.03, 0.3
"""Where some pixels still see air, and beyond."""
UNSEEN_TRAP_SHARE, UNSEEN_TRAP_S = 0.25, 8e-9
"""Afterpulses that the fit may have missed, as a share of those that it found, and their least decay time."""

# The pulse. Surfaces slant, and tails are poorly known.
PULSE_BIN = 0.01
"""A real return in each bin, as a share of its peak."""
EDGE = 0.02
"""The light in each bin of a saturated echo's rising edge, as a share of itself."""
FOOT = 0.002
"""What another echo may add to a bin of that edge, as a share of the trials."""
STAND_IN = 0.03
"""A fitted pulse where it stands in for the counts, as a share of its peak."""
SATURATED_FLUX_PER_PHOTON, SATURATED_FLUX_MOST = 0.01, 0.25
"""Its flux, as a share of itself: the brighter it is, the less of its edge is seen."""

# Glare.
GLARE_LEAST = 0.012
"""What the operator, the solver and the pixels' own gains leave, as a share of the glare."""
GLARE_MOST = 0.2
"""A frame's own scatter is believed up to here. Beyond it the fit has failed, and more doubt would cost surfaces."""
OUTSIDE_LEAST = 0.025
"""What a few virtual sources leave of the glare from outside the frame, beyond the scatter that they show."""
GLARE_TIME_WIDTHS = 0.03
"""When glare arrives, in pulse widths."""
GLARE_SHARED_BINS = 3.0
"""About how many of a pulse's bins share one error of the glare."""
ZONE_ERROR, ZONE_TIME_WIDTHS = 1.25, 1.0
"""On a sensor of a few zones: the leak of one zone, over the stated error of all the leaks' sum, and how far in time
it reaches. These two were chosen on the measured TMF8820; docs/figures.md says how.
"""
CROSSTALK = 0.008
"""The chance that a neighbour's avalanche fires a pixel, where the frame does not show it."""
FOCUS = 0.035
"""The share of a neighbour's light that lands in a pixel, where wide spots hid the GSF's core."""
