"""The verdicts on candidate echoes, against the error budget written out."""

import numpy as np
import pytest

from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.screen import Screen
from ghostviewer.core.methods.joint.echoes.table import ECHO, PULSE, empty_table
from ghostviewer.core.methods.joint.echoes.verdicts import DOUBTFUL_SHARE, Rules, judge
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.clearance import Reference
from ghostviewer.core.pipeline.findings import Gate
from tests.core.plain import model

APART_PX = 16
"""Echoes that lie this far apart say nothing of each other."""
SIGMA = 5.0
CLOSE = 0.04
"""How near the kernel's confidence comes to Poisson's likelihood ratio."""


def echoes_of(own, glare):
    own, glare = np.broadcast_arrays(own, glare)
    echoes = np.zeros(own.size, ECHO)
    echoes["own"], echoes["glare"], echoes["by_gain"] = own.ravel(), glare.ravel(), 1.2 * glare.ravel()
    echoes["by_time"], echoes["noise"] = 0.1 * echoes["glare"], np.sqrt(echoes["glare"] + 20)
    echoes["counts"], echoes["kind"] = echoes["own"] + echoes["glare"], PULSE
    echoes["time_bins"] = echoes["measured_bins"] = 50
    return echoes


def judged(echoes, *, left=None, right=None, error=0.03, **changes):
    """The kernel's judgement of each echo, with those neighbours alone, and the rules."""
    table = empty_table(1, APART_PX * len(echoes))
    for col, each in enumerate((left, echoes, right)):
        if each is not None:
            at = np.s_[col::APART_PX]
            table.echoes[0, at], table.filled[at], table.most_counts[at] = each, 1, each["counts"]
            table.brightest[at], table.brightest_bins[at] = np.maximum(each["own"], 0), each["time_bins"]
    ones = np.ones(len(table.filled), np.float32)
    rules = Rules(
        sigma=SIGMA,
        glare_sigma=4.0,
        glare_gain=1.0,
        glare_error=error * ones,
        width_bins=3.5,
        least_variance=0.5,
        screen=Screen(),
        gate=Gate(0 * ones, 100 * ones),
        reference=Reference(1e8, 8.0, 3.5),
        stray=0 * ones,
        crosstalk=0.0,
        focus_error=0.0,
    )._replace(**changes)
    return judge(table, rules)[0][0, 1::APART_PX], rules


def around_the_threshold(glare):
    return echoes_of(np.geomspace(0.02, 3, 120) * (glare + 100), glare)


def assert_confidence(found, plain):
    near = (plain > 2) & (plain < 1.5 * SIGMA)
    assert near.sum() > 10
    np.testing.assert_allclose(found["confidence"][near], plain[near], rtol=CLOSE)


@pytest.mark.parametrize("error", [budget.GLARE_LEAST, 0.05, budget.GLARE_MOST])
@pytest.mark.parametrize("glare", [100, 3000, 100_000])
def test_confidence_and_verdict_follow_the_budget(glare, error):
    echoes = around_the_threshold(glare)
    found, rules = judged(echoes, error=error)
    plain = model.confidence(echoes["own"], model.variance_without_surface(echoes, rules))
    assert_confidence(found, plain)
    low, high = (
        model.verdict(echoes["own"], glare, plain * by, SIGMA, DOUBTFUL_SHARE) for by in (1 - CLOSE, 1 + CLOSE)
    )
    assert ((found["verdict"] == low) | (found["verdict"] == high)).all()
    assert {Verdict.GHOST, Verdict.DOUBTFUL, Verdict.REAL} <= set(found["verdict"])


@pytest.mark.parametrize("focus_error", [0.0, budget.FOCUS])
def test_a_bright_neighbour_adds_crosstalk_and_soft_focus_to_the_budget(focus_error):
    echoes = echoes_of(np.geomspace(300, 30_000, 120), 100)
    bright = echoes_of(np.full(120, 150_000), 0)
    bright["counts"] = 80_000
    found, rules = judged(echoes, left=bright, focus_error=focus_error)
    beside = {"beside_counts": bright["counts"] - echoes["counts"], "beside_light": bright["own"] - echoes["counts"]}
    assert_confidence(found, model.confidence(echoes["own"], model.variance_without_surface(echoes, rules, **beside)))


def test_the_glares_measured_gain_is_taken_out_first():
    echoes = echoes_of(np.linspace(900, 2500, 120), 3000)
    found, rules = judged(echoes, glare_gain=1.3)
    np.testing.assert_allclose(found["own"], echoes["own"] - 900, atol=0.01)
    assert_confidence(found, model.confidence(echoes["own"] - 900, model.variance_without_surface(echoes, rules)))


def test_neighbours_on_the_same_surface_tip_a_doubtful_echo_and_never_a_ghost():
    echoes = around_the_threshold(3000)
    alone = judged(echoes)[0]
    surface = echoes_of(np.full(len(echoes), 1000), 3000)
    one, two = judged(echoes, left=surface)[0], judged(echoes, left=surface, right=surface)[0]
    kept = [np.isin(each["verdict"], (Verdict.REAL, Verdict.RECOVERED)) for each in (alone, one, two)]
    assert kept[0].sum() < kept[1].sum() < kept[2].sum()
    assert (alone["verdict"][kept[2] & ~kept[0]] == Verdict.DOUBTFUL).all()
    surface["time_bins"] += 10
    assert (judged(echoes, left=surface, right=surface)[0]["verdict"] == alone["verdict"]).all()


@pytest.mark.parametrize("error", [0.02, budget.GLARE_MOST, 0.6])
def test_an_echo_that_is_three_per_cent_glare_is_never_a_ghost(error):
    light = np.geomspace(3, 1e6, 200)
    found = judged(echoes_of(0.97 * light, 0.03 * light), error=error)[0]
    assert Verdict.GHOST not in found["verdict"]
    assert (found["verdict"][light > 100] == Verdict.REAL).all()


@pytest.mark.parametrize("glare", [100, 3000, 100_000])
def test_what_a_ghost_hides_is_the_least_that_is_kept_beside_a_neighbour(glare):
    hides = judged(echoes_of(0, glare))[0]["hides"][0]
    surface = echoes_of(np.full(2, 2 * hides), glare)
    found = judged(echoes_of(hides * np.array([0.9, 1.1]), glare), left=surface)[0]
    assert list(found["verdict"]) == [Verdict.DOUBTFUL, Verdict.RECOVERED]
