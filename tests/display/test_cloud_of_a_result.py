"""Only a surface is drawn as one, and what is unknown is never drawn as empty."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.hiding import hiding_zones
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.result import Status, Verdict, take_echo
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.cloud import DOUBTFUL, CloudStyle, cloud_of
from ghostviewer.display.colours import rgb
from ghostviewer.display.overlays import with_clear_fan
from ghostviewer.display.picture import MapChoice, picture_of
from ghostviewer.simulation import Rig, simulate
from ghostviewer.workflows.presenting.report_hiding import hiding_section


@pytest.fixture(scope="module")
def result():
    """With every ray clear up to its surface, and nothing in doubt."""
    found = Corrector(Rig().sensor, Rig().gsf).correct(simulate("child").frame(0))
    verdicts = np.where(found.echo_verdict == Verdict.DOUBTFUL, Verdict.GHOST, found.echo_verdict)
    status = np.where(np.isin(found.status, (Status.DOUBTFUL, Status.BLINDED)), Status.GHOST_REMOVED, found.status)
    return replace(found, echo_verdict=verdicts, status=status, clear_m=np.nan_to_num(found.range_m, nan=np.inf))


def with_ghosts_called(result, verdict):
    return replace(result, echo_verdict=np.where(result.echo_verdict == Verdict.GHOST, verdict, result.echo_verdict))


def opaque_verdicts(cloud, result):
    opaque = (cloud.colours[:, 3] == 255) & (cloud.slots >= 0)
    return set(result.echo_verdict.reshape(result.status.size, -1)[cloud.pixels[opaque], cloud.slots[opaque]])


@pytest.mark.parametrize("ghosts", ["shown", "highlighted", "hidden"])
def test_afterwards_ghosts_are_a_faint_trace_at_most(result, ghosts):
    cloud = cloud_of(result, CloudStyle(ghosts=ghosts))
    surface = cloud.colours[:, 3] == 255
    np.testing.assert_array_equal(cloud.pixels[surface], np.flatnonzero(np.isfinite(result.range_m)))
    assert (~surface).sum() == (ghosts != "hidden") * ghost_points(result).sum()
    assert cloud.colours[~surface, 3].max(initial=0) < 40


def test_a_range_has_one_colour_in_the_map_and_the_cloud_and_it_is_no_mark(result):
    cloud, picture = cloud_of(result, CloudStyle(ghosts="hidden")), picture_of(result, MapChoice("range"))
    np.testing.assert_array_equal(cloud.colours, picture.colours.reshape(-1, 4)[cloud.pixels])
    red, _, blue, _ = cloud.scale.colours(np.linspace(*cloud.scale.levels, 50)).T.astype(int)
    assert (blue > red).all()  # Ghosts, inferred and doubtful points are all redder than they are blue.


@pytest.mark.parametrize("verdict", [Verdict.HAZE, Verdict.COVER_GLASS])
@pytest.mark.parametrize("stage", ["before", "after"])
@pytest.mark.parametrize("echoes", ["best", "all", 0])
def test_haze_and_a_cover_glass_are_never_surfaces(result, verdict, stage, echoes):
    hazy = with_ghosts_called(result, verdict)
    cloud = cloud_of(hazy, CloudStyle(stage, echoes=echoes, hidden_verdicts=()))
    assert verdict not in opaque_verdicts(cloud, hazy)
    if echoes == "best":  # What lies behind them is still drawn.
        assert np.isin(np.flatnonzero(np.isfinite(hazy.range_m)), cloud.pixels).all()


def test_doubtful_echoes_show_even_with_ghosts_hidden(result):
    unsure = with_ghosts_called(result, Verdict.DOUBTFUL)
    cloud = cloud_of(unsure, CloudStyle(ghosts="hidden"))
    marked = (cloud.colours[:, :3] == rgb(DOUBTFUL.colour)).all(1)
    assert marked.sum() == (unsure.echo_verdict == Verdict.DOUBTFUL).any(-1).sum() > 100
    assert 100 < cloud.colours[marked, 3].min() < 255
    assert DOUBTFUL in cloud.scale.extras


def test_where_glare_ends_the_clear_range_the_cloud_and_the_report_say_what_it_could_hide(result):
    zone = ghost_points(result) & (result.range_m > result.measured_range_m + 3)
    zone[:, 20:] = False
    clear_m = np.where(zone, take_echo(result.echo_measured_range_m, result.brightest_echo), result.clear_m)
    veiled = replace(result, clear_m=clear_m, echo_dimmest_seen=np.full(result.echo_verdict.shape, 0.35))
    cloud = cloud_of(veiled, CloudStyle(ghosts="hidden"))
    veil = cloud.colours[:, 3] < 255
    assert veil.sum() == zone.sum() > 20
    np.testing.assert_allclose(np.linalg.norm(cloud.points_m[veil], axis=1), clear_m[zone], atol=0.2)
    assert cloud.scale.extras[-1].title == "Glare could hide a surface under 35 %"
    zones = hiding_zones(veiled, most=99)
    assert sum(each.pixels for each in zones) == zone.sum()
    assert all(zone[each.row, each.col] for each in zones)
    page = "".join(hiding_section(veiled))
    assert f"<td>{zones[0].clear_m:.2f} m</td><td>35 %</td>" in page
    assert "ends no ray" in "".join(hiding_section(result))


def test_the_fan_ends_at_whatever_stands_or_could_be_hidden_however_low(result):
    def reach_m(result):
        cloud = with_clear_fan(cloud_of(result), result)
        return np.linalg.norm(cloud.patches_m[cloud.pixels < 0][:, 1, ::2], axis=-1)

    clear_m = result.clear_m.copy()
    clear_m[32, 5] = 2.0  # Below the sensor's height.
    plain, hidden = reach_m(result), reach_m(replace(result, clear_m=clear_m))
    assert plain[5] > 6
    assert 1.8 < hidden[5] <= 2.05
    np.testing.assert_allclose(np.delete(hidden, 5), np.delete(plain, 5))
    assert plain[np.nonzero(simulate("child").truth(0).label == Label.WEAK_OBJECT)[1]].max() < 4.5
