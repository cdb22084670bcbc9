"""A small simulated instrument, and how a correction of its frames is judged."""

from dataclasses import replace
from functools import cache

import numpy as np

import ghostviewer as gv
from ghostviewer.simulation import Flaws, Rig, simulate, simulated_sensor

RIG = Rig(simulated_sensor(36, 48, 128))
FLASH = Rig(replace(RIG.sensor, rows_per_group=0, beam_spill=(), dead_time_s=14e-9))
MOST_WRONG = 0.02
"""The share of a flawed capture's pixels that may hold a phantom or a miss."""


def flawed(**flaws):
    return replace(RIG, flaws=Flaws(**flaws))


def corrected(capture, gsf, **settings):
    result = gv.Corrector(capture.sensor, gsf, settings=gv.Settings(**settings)).correct_frame(capture, 0)
    return result, gv.score_obstacles(result, capture.truth(0))


@cache
def scene_with(scene="stop_sign", **flaws):
    """The result, its score, the truth and the rig."""
    rig = flawed(**flaws)
    capture = simulate(scene, rig)
    return *corrected(capture, rig.gsf), capture.truth(0), rig


def assert_copes(score):
    """At most one in twenty of the errors that are allowed may be silent."""
    assert score.wrong <= MOST_WRONG * score.pixels, score
    assert score.silent <= MOST_WRONG / 20 * score.pixels, score


def error_m(result, truth, label):
    """Of each range of that kind of surface; infinite where there is none."""
    return np.nan_to_num(abs(result.range_m - truth.range_m)[truth.label == label], nan=np.inf)
