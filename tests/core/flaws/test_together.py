"""Random cases in which several flaws meet, each chosen because one way of combining them is easy to get wrong."""

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.simulation import flawed_case
from tests.core.flaws.bench import assert_copes, corrected

SEEDS = {
    "haze on uneven clocks": 40,
    "haze under a narrow pulse": 76,
    "haze behind a bright cover glass": 210,
    "haze in pixels that all stop early": 153,
    "haze that begins abruptly": 235,
    "clipping below the stated limit": 256,
    "a wall that clips in every pixel": 149,
    "broad echoes that clip": 198,
    "outside glare over surfaces at its range": 3,
    "outside glare just before a wall": 104,
    "overstated trials with a tailed pulse": 56,
}


@pytest.mark.parametrize("seed", SEEDS.values(), ids=SEEDS)
def test_it_copes_with(seed):
    case = flawed_case(seed)
    assert_copes(corrected(case.capture, case.gsf)[1])


@pytest.mark.parametrize("seed", [12, 29, 115])
def test_where_it_cannot_cope_it_does_not_call_the_view_clear(seed):
    case = flawed_case(seed)
    result, score = corrected(case.capture, case.gsf)
    assert score.silent <= 0.005 * score.pixels
    blinded = result.status == gv.Status.BLINDED
    farthest_m = np.where(np.isfinite(result.echo_range_m), result.echo_range_m, 0).max(-1)
    assert (result.clear_m[blinded] <= farthest_m[blinded] + 1e-3).all()
