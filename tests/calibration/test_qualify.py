import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ghostviewer.calibration.fitness import remark
from ghostviewer.calibration.qualifying.clearance import clearances
from ghostviewer.calibration.qualifying.limits import Limits, Sign
from ghostviewer.calibration.qualifying.verdict import qualify
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import simulate_spots, simulated_sensor
from tests.calibration.checks import round_ghost, save_frames, smooth_gsf, with_gsf


def unit(outscatter, **changes):
    return replace(smooth_gsf(32, 40, outscatter=outscatter), **changes)


@pytest.fixture
def run(command):
    def run(units, limits="max_outscatter = 0.1"):
        Path("limits.toml").write_text(limits)
        return command(f"qualify {units} --limits limits.toml -o out.html")

    return run


def test_a_lot_gets_verdicts_outliers_and_a_certificate(run, tmp_path):
    (tmp_path / "lot").mkdir()
    for index, outscatter in enumerate([0.05, 0.051, 0.049, 0.052, 0.048, 0.08, 0.15]):
        save_gsf(unit(outscatter, serial=f"<b>{index}"), f"lot/{index}.gsf.h5")
    status, text = run("lot --operator '<script>Ann' --conditions '23 °C'")
    lines = text.splitlines()[1:8]
    assert (status, "6 of 7 units pass" in text) == (4, True)
    assert [(line.split()[2], "outlier" in line) for line in lines] == [("PASS", False)] * 5 + [
        ("PASS", True),
        ("FAIL", True),
    ]
    page = Path("out.html").read_text("utf-8")
    for file in ("lot/6.gsf.h5", "limits.toml"):
        assert hashlib.sha256(Path(file).read_bytes()).hexdigest() in page
    assert all(
        words in page for words in ("&lt;script&gt;Ann", "23 °C", "ghostviewer 0", "10% target", "assume a field")
    )
    assert not any(words in page for words in ("<script", "<b>", str(tmp_path), "http:", "https:", "nan"))
    assert page.count("<svg") == 15


def test_units_are_fitted_from_spots_and_one_without_a_usable_spot_fails(run, tmp_path):
    (tmp_path / "lot").mkdir()
    spots = simulate_spots(with_gsf(unit(0.05)), grid=(3, 3))
    spots.lit[4] += spots.lit[0] // 4
    save_frames(spots, tmp_path / "lot/A")
    assert run("lot/A")[0] == 0
    assert "spot_5_lit.npy: left out (doubled" in Path("out.html").read_text("utf-8")
    save_spots(replace(spots, lit=np.minimum(spots.lit, 65535)), "lot/B.h5")
    status, text = run("lot --overwrite")
    assert (status, "1 of 2 units pass" in text, "no spot can be used" in text) == (4, True, True)


def test_the_mask_is_in_decibels_against_degrees_and_catches_a_lens_ghost():
    gsf = unit(0.05)
    degrees, db = 0.1 * np.arange(2, 19), 10 * np.log10(gsf.spread_from(16, 20)[16, 22:39])

    def passes(gsf, margin_db):
        limits = Limits(mask={"degrees": degrees.tolist(), "max_db": (db + margin_db).tolist()}, degrees_per_pixel=0.1)
        return qualify(gsf, limits).passed

    haunted = replace(gsf, lens_ghost=round_ghost(0.01, 2, (15.5, 19.5), 0.3))
    assert [passes(gsf, 0.5), passes(gsf, -0.5), passes(haunted, 0.5)] == [True, False, False]


@pytest.mark.parametrize(("error", "passed", "words"), [(0.01, False, "a real"), (0.15, True, "no real")])
def test_a_difference_from_the_golden_unit_must_exceed_both_errors(error, passed, words):
    golden = unit(0.05, uncertainty=error)
    found = qualify(
        replace(golden, kernels=1.2 * golden.kernels), Limits(golden="g", max_golden_distance=0.1), golden=golden
    )
    assert (found.passed, found.checks[0].measured, found.checks[0].remark[: len(words)]) == (passed, "20.0%", words)


def test_a_gsf_that_is_not_fit_to_use_or_measured_too_poorly_cannot_pass():
    assert not qualify(unit(0.05, notes=remark("error", "why", fault=True)), Limits(max_outscatter=0.1)).passed
    assert not qualify(unit(0.05, uncertainty=0.2), Limits(max_outscatter=0.1, max_error=0.1)).passed


@pytest.mark.parametrize("sensor", [None, replace(simulated_sensor(96, 128), beam_spill=())], ids=["flash", "scanned"])
def test_the_gap_beside_a_sign_is_where_its_glare_falls_below_the_target(sensor):
    gsf, focal_px = replace(smooth_gsf(96, 128, outscatter=0.02), uncertainty=0.05), 200
    (found,) = clearances(gsf, focal_px, Sign(ranges_m=[15]), sensor)
    lit = [
        pixel for pixel in np.argwhere(np.hypot(*np.ogrid[-48:48, -64:64]) < 5.05) if not sensor or pixel[0] // 6 == 8
    ]
    glare = sum(gsf.spread_from(*pixel) for pixel in lit)[48, 70:] * np.pi * 300
    for gap_m, hiding in ((found.raw_m, glare), (found.corrected_m, 3 * 0.05 * glare)):
        assert gap_m * focal_px / 15 == pytest.approx(1 + np.argmax(hiding < 0.1), abs=1)
    assert clearances(smooth_gsf(96, 128, outscatter=0.9), focal_px, Sign(ranges_m=[5]))[0].raw_m == np.inf


@pytest.mark.parametrize(
    ("units", "limits", "cause"),
    [
        ("a.h5", "max_outscater = 0.1", "limits.toml: max_outscater is no limit"),
        ("a.h5", "max_outscatter = 10", "max_outscatter: input should be less than 1"),
        ("a.h5", "max_outscatter =", "not valid TOML"),
        ("a.h5", "# none", "it sets no limit"),
        ("a.h5", "[mask]\ndegrees = [2, 1]\nmax_db = [-20, -30]", "degrees must rise"),
        ("a.h5", "[mask]\ndegrees = [1, 2]\nmax_db = [-20, -30]", "needs the sensor's lens"),
        (
            "a.h5",
            "degrees_per_pixel = 5\n[mask]\ndegrees = [0.1, 0.2]\nmax_db = [-20, -30]",
            "no pixel lies 0.1 to 0.2",
        ),
        ("a.h5", "golden = 'gone.h5'\nmax_golden_distance = 0.1", "gone.h5: no such file"),
        ("a.h5", "golden = 'small.h5'\nmax_golden_distance = 0.1", "the golden unit 8 x 8"),
        ("a.h5 small.h5", "max_outscatter = 0.1", "one size of frame"),
        ("a.h5 gone.h5", "max_outscatter = 0.1", "gone.h5: no such file"),
    ],
)
def test_refusals(run, units, limits, cause):
    save_gsf(unit(0.05), "a.h5")
    save_gsf(smooth_gsf(8, 8), "small.h5")
    status, text = run(units, limits)
    assert (status, len(text.splitlines()), Path("out.html").exists()) == (1, 1, False)
    assert cause in text
