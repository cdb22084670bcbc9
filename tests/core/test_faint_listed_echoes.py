import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer import Status, Verdict
from ghostviewer.simulation import Rig, simulate, simulated_sensor

SENSOR, GSF = simulated_sensor(12, 16, 120), gv.parametric_gsf(12, 16, outscatter=0.03)


@pytest.mark.parametrize("gsf", [None, GSF])
@pytest.mark.parametrize("slots", [1, 2])
@pytest.mark.parametrize("count", [1, 8, 96])
def test_a_faint_listed_echo_away_from_glare_is_a_surface(count, slots, gsf):
    counts, times, widths = np.zeros((3, 12, 16, slots), np.float32)
    counts[..., 0], times[..., 0], widths[..., 0] = 2000, 40, 2
    counts[2, 3, 0], times[2, 3, 0] = count, 70
    result = gv.Corrector(SENSOR, gsf).correct(gv.EchoList(counts, times, widths))
    assert (result.status[2, 3], result.echo_verdict[2, 3, 0]) == (Status.CLEAR, Verdict.REAL)
    assert result.range_m[2, 3] == pytest.approx(SENSOR.timing.range_m(70), abs=0.02)


def test_a_faint_listed_echo_that_glare_explains_is_not_kept():
    counts, times, widths = np.zeros((3, 12, 16, 2), np.float32)
    counts[2, 3, 0], times[..., 0], widths[..., 0] = 20_000, 40, 2
    counts[2, 9, 0] = glare = round(20_000 * GSF.spread_from(2, 3)[2, 9])
    assert 0 < glare < 10
    result = gv.Corrector(SENSOR, GSF).correct(gv.EchoList(counts, times, widths))
    assert result.echo_verdict[2, 9, 0] == Verdict.GHOST


def test_faint_echoes_bring_back_few_false_points():
    rig = Rig()
    capture = simulate("stop_sign", rig)
    result = gv.Corrector(rig.sensor, rig.gsf).correct(gv.measured_echoes(capture.frame(0), rig.sensor))
    before, after = (
        gv.score(each, capture.truth(0)).false_points for each in (result.measured_range_m, result.range_m)
    )
    assert after < 0.1 * before
