from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.capture import EchoList, Label
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Status
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.cloud import GHOST, GLARE
from ghostviewer.simulation import Rig, Scene, simulate, simulated_sensor
from ghostviewer.workflows.presenting.bookmarks import Bookmark, Bookmarks, load_bookmarks, save_bookmarks
from ghostviewer.workflows.presenting.story import RECOVERED, Story
from ghostviewer.workflows.presenting.tour import STEPS, Tour


def tour_of(scene="child", rig=None, *, gsf=True, truth=True, method=None):
    rig = rig or Rig()
    capture = simulate(scene, rig)
    result = Corrector(rig.sensor, rig.gsf if gsf else None, method=method).correct(capture.frame(0))
    return Tour(Story(result, capture.truth(0) if truth else None), capture.frame(0), "name", True)


def test_the_phantom_wall_covers_the_child_and_is_gone_afterwards():
    story = tour_of().story
    assert story.phantom[story.truth.label == Label.WEAK_OBJECT].mean() > 0.8
    assert GLARE in story.before.legend
    assert GHOST.colour not in [category.colour for category in story.after.legend]
    assert story.reflectors[story.truth.label == Label.RETROREFLECTOR].mean() > 0.6
    assert not story.reflectors[story.truth.label == Label.WEAK_OBJECT].any()


def test_the_numbers_are_the_scores_and_follow_the_region():
    tour = tour_of()
    result, truth = tour.story.result, tour.story.truth
    first = tour.slide("numbers").headlines[0]
    assert first.before == f"{score(result.measured_range_m, truth).false_points:,}"
    assert first.value == f"{score(result.range_m, truth).false_points:,}"
    assert tour.slide("numbers", Bookmark(region=Region(0, 0, 5, 63))).headlines[0].before == "0"


def test_the_share_kept_stands_beside_that_of_no_correction():
    story = tour_of().story
    kept = next(each for each in story.headlines() if "dark object" in each.title)
    raw_share = score(story.result.measured_range_m, story.truth).weak_kept
    assert float(kept.before.removesuffix(" %")) == pytest.approx(100 * raw_share, abs=0.1)
    assert raw_share > 0.8
    assert "phantom wall" in kept.detail


def test_without_truth_the_numbers_are_what_was_done():
    slide = tour_of(truth=False).slide("numbers")
    blinded = "pixel blinded" if slide.headlines[2].value == "1" else "pixels blinded"
    assert [each.title for each in slide.headlines] == ["ghost points removed", "points recovered", blinded]
    assert int(slide.headlines[0].value.replace(",", "")) > 300
    assert "no truth" in slide.text


def test_without_truth_the_tour_counts_the_ghosts_alike_and_keeps_its_reveal():
    tour = tour_of(truth=False)
    assert f"{counts_of(tour.story.result).ghost_points:,}" == (count := tour.slide("numbers").headlines[0].value)
    assert f" {count} ghost points" in tour.slide("reported").text
    assert RECOVERED in tour.slide("reveal").legend
    assert RECOVERED not in tour.slide("scene").legend
    assert "Keep your eye on the dark object" in tour_of().slide("scene").text


def test_blinded_pixels_are_never_empty_space():
    told = tour_of().story
    result, blinded = told.result, told.phantom
    status, best_echo = np.where(blinded, Status.BLINDED, result.status), np.where(blinded, -1, result.best_echo)
    story = Story(replace(result, status=status, best_echo=best_echo))
    assert np.isnan(story.result.range_m[blinded]).sum() > 100
    assert story.after.colours[blinded, 3].all()
    assert "Blinded" in [category.title for category in story.after.legend]
    drawn = (story.after.cloud.colours[:, 3] == 255).sum() - np.isfinite(story.result.range_m).sum()
    assert 0.1 * blinded.sum() < drawn < 0.7 * blinded.sum()


def test_the_histogram_names_the_ghost_and_the_surface():
    tour = tour_of()
    slide = tour.slide("pixel")
    words = [text.text for text in ElementTree.fromstring(slide.svg).iter("{http://www.w3.org/2000/svg}text")]
    assert {"Ghost", "Real", f"{tour.story.result.range_m[slide.pixel]:.2f} m"} <= set(words)
    assert tour.slide("pixel", Bookmark(pixel=(500, 500))).pixel == slide.pixel


def test_an_echo_list_is_told_too():
    result = tour_of().story.result
    times = result.timing.time_bins(result.echo_measured_range_m)
    echoes = EchoList(result.echo_counts, times, np.full(times.shape, 2.0))
    tour = Tour(Story(Corrector(result.sensor, Rig().gsf).correct(echoes)), echoes, "name", True)
    assert " ghost " in tour.slide("reported").text
    assert GHOST.colour in tour.slide("pixel").svg


def test_no_phantom_wall_is_claimed_where_there_is_none():
    assert tour_of("plain").slide("reported").title == "What the sensor reports"
    assert "not looked for" in tour_of(gsf=False).slide("reported").text


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in METHOD_NAMES),
        {"gsf": False, "truth": False},
        {"scene": Scene("nothing", ())},
        {"rig": Rig(simulated_sensor(3, 3, 128))},
        {"rig": Rig(simulated_sensor(1, 300, 128))},
    ],
)
def test_every_step_can_be_told_of_any_capture(options):
    tour = tour_of(**options)
    for slide in map(tour.slide, STEPS):
        assert "nan" not in (slide.text + slide.svg + str(slide.headlines)).lower()
        assert slide.view.rays is None or slide.view.drawing(tour.story.camera, 60, 40).shape == (40, 60, 4)


def test_a_sensor_without_a_lens_is_shown_flat():
    result = tour_of().story.result
    assert Story(replace(result, sensor=replace(result.sensor, lens=None))).prepared().before.rays is None


def test_bookmarks_round_trip_and_a_newer_version_is_refused(tmp_path):
    path, camera = tmp_path / "new" / "a.tour.json", tour_of().story.camera
    marks = Bookmarks(steps={"wipe": Bookmark(pixel=(1, 2), region=Region(1, 2, 3, 4), camera=camera)})
    save_bookmarks(marks, path)
    assert load_bookmarks(path) == marks
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match=r"a\.tour\.json.*version"):
        load_bookmarks(path)
