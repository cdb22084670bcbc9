"""Counts, regions and the leading echo, on results whose every echo is written out."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.analysis.counts import Counts, counts_of
from ghostviewer.core.analysis.regions import Region, ignored_pixels, polygon
from ghostviewer.core.analysis.traces import summed_traces
from ghostviewer.core.explain import explain_pixel
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.core.model.settings import Settings
from ghostviewer.display.layers import LAYERS

REAL, RECOVERED, GHOST, DOUBTFUL = Verdict.REAL, Verdict.RECOVERED, Verdict.GHOST, Verdict.DOUBTFUL


@pytest.fixture
def written(plain_sensor):
    """A row of pixels, each (status, best slot, (verdict, counts)...). Slots lie at 3, 6 and 9 m."""

    def make(*pixels):
        echoes = np.array([[[*pixel[2:], *[(0, np.nan)] * (5 - len(pixel))] for pixel in pixels]], float)
        status, best = np.array([[pixel[:2] for pixel in pixels]]).transpose(2, 0, 1)
        verdict, counts, sensor = echoes[..., 0].astype(int), echoes[..., 1], plain_sensor(1, len(pixels))
        range_m = np.where(verdict, [3.0, 6.0, 9.0], np.nan)
        return Result(
            sensor=sensor,
            settings=Settings(),
            timing=sensor.timing,
            status=status,
            best_echo=best,
            background=np.ones(best.shape),
            echo_verdict=verdict,
            echo_counts=counts,
            echo_window_start=np.full(verdict.shape, 100),
            window_bins=8,
            echo_measured_range_m=range_m,
            echo_range_m=range_m,
            echo_confidence=counts,
            clear_m=3.0 * (best + 1),
        )

    return make


def test_each_count_has_one_meaning(written):
    result = written(
        (Status.GHOST_REMOVED, 1, (GHOST, 900), (REAL, 100)),
        (Status.CLEAR, 0, (REAL, 900), (GHOST, 77)),
        (Status.RECOVERED, 0, (RECOVERED, 900)),
        (Status.DOUBTFUL, 1, (DOUBTFUL, 900), (REAL, 100)),
        (Status.BLINDED, -1, (GHOST, 9000)),
    )
    result = replace(result, clear_m=np.array([[6, 3, 3, 3, 3.0]]))
    assert counts_of(result) == Counts(4, 2, 3, recovered=1, inferred=0, doubtful=1, blinded=1, not_known_clear=1)
    assert counts_of(result, Region(0, 1, 0, 2).mask(1, 5)) == Counts(2, 0, 1, 1, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("pixel", "opening"),
    [
        ((Status.RECOVERED, 0, (RECOVERED, 5000), (GHOST, 77)), "Recovered"),
        ((Status.RECOVERED, 1, (GHOST, 9000), (RECOVERED, 5000)), "Recovered"),
        ((Status.CLEAR, 0, (REAL, 5000), (GHOST, 77)), "Kept"),
        ((Status.GHOST_REMOVED, 1, (GHOST, 77), (REAL, 5000)), "Kept"),
        ((Status.GHOST_REMOVED, 1, (GHOST, 900), (REAL, 5000)), "Ghost"),
        ((Status.GHOST_REMOVED, 0, (REAL, 900), (GHOST, 5000)), "Ghost"),
        ((Status.DOUBTFUL, 2, (GHOST, 9000), (DOUBTFUL, 90), (REAL, 5000)), "Doubtful"),
        ((Status.NO_RETURN, -1, (Verdict.HAZE, 900)), "Haze"),
        ((Status.NO_RETURN, -1, (Verdict.COVER_GLASS, 900)), "Cover glass"),
    ],
)
def test_the_explanation_leads_with_the_echo_that_matters_or_was_asked_for(written, pixel, opening):
    told = explain_pixel(written(pixel), 0, 0)
    assert told.account().startswith(opening)
    for echo in told.echoes:
        assert told.account(echo.slot).startswith(echo.sentence)


@pytest.mark.parametrize(
    ("dimmest", "answer"),
    [(0.02, "would have shown in the glare at 3.00 m"), (0.4, "darker than 40 %"), (3, "Even a white object")],
)
def test_it_says_whether_a_child_could_be_in_the_glare_in_front(written, dimmest, answer):
    result = written((Status.GHOST_REMOVED, 1, (GHOST, 900), (REAL, 100), (GHOST, 9000)))
    result = replace(result, echo_dimmest_seen=np.array([[[dimmest, np.nan, 9]]]))
    assert answer in explain_pixel(result, 0, 0).clearance
    assert LAYERS["dimmest_seen"].values(result) == pytest.approx(100 * dimmest)


def test_a_polygon_holds_the_pixels_whose_centres_are_inside():
    triangle, (row, col) = polygon([(-0.5, -0.5), (-0.5, 5), (5, -0.5)], 4, 6), np.mgrid[:4, :6]
    np.testing.assert_array_equal(triangle.mask(4, 6), row + col <= 4)
    notched = polygon([(0.5, 0.5), (0.5, 3.5), (2.5, 3.5), (2.5, 2.5), (1.5, 2.5), (1.5, 0.5)], 4, 6)
    assert np.argwhere(ignored_pixels([replace(notched, ignored=True), triangle], 4, 6)).tolist() == [
        [1, 1],
        [1, 2],
        [1, 3],
        [2, 3],
    ]


@pytest.mark.parametrize("side", [10, 100])
def test_a_polygons_histogram_sums_its_own_pixels(side):
    triangle = polygon([(-0.5, -0.5), (-0.5, side), (side, -0.5)], side, side)
    summed = summed_traces(np.ones((side, side, 3), np.uint16), None, triangle).measured
    assert summed.tolist() == [side * (side + 1) / 2] * 3
