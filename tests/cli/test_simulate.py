import numpy as np
import pytest

from ghostviewer.cli.main import main
from ghostviewer.core.model.capture import Label, pixel_trials_of
from ghostviewer.io.gsf_file import load_gsf
from ghostviewer.io.inputs.readers import load_capture
from ghostviewer.io.spots_file import load_spots
from ghostviewer.simulation import Rig, flawed_case, random_case, simulate

SMALL = ["--size", "48", "64", "200"]


def written(tmp_path, *words):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.h5"
    assert main(["simulate", *words, "-o", str(path)]) == 0
    return path


def test_a_capture_is_marked_and_carries_truth_and_gsf(tmp_path):
    capture = load_capture(written(tmp_path, "child", *SMALL, "--seed", "3"))
    assert capture.simulated
    assert np.array_equal(capture.frame(0), simulate("child", seed=3).frame(0))
    assert (capture.truth(0).label == Label.WEAK_OBJECT).any()
    assert np.array_equal(capture.gsf.kernels, Rig().gsf.kernels)


def test_options_reach_the_file(tmp_path):
    options = "--frames 3 --flash --dead-time paralysable --count-limit 999 --covered --no-gsf"
    capture = load_capture(written(tmp_path, "street", *SMALL, *options.split()))
    assert (len(capture), capture.sensor.rows_per_group, capture.sensor.paralysable, capture.gsf) == (3, 0, True, None)
    assert capture.frame(2).max() == 999
    assert not (capture.truth(0).label == Label.RETROREFLECTOR).any()


def test_spots_gsf_random_cases_and_a_borrowed_sensor(tmp_path):
    assert load_spots(written(tmp_path, "spots", *SMALL)).lit.shape == (49, 48, 64)
    dirty = load_gsf(written(tmp_path, "gsf", *SMALL, "--dirt", "1"))
    assert dirty.outscatter_ratio(24, 32) > 1.3 * Rig().gsf.outscatter_ratio(24, 32)
    drawn = written(tmp_path, "random", "--seed", "5")
    assert np.array_equal(load_capture(drawn).frame(0), random_case(5).capture.frame(0))
    assert (
        load_capture(written(tmp_path, "plain", "--sensor", str(drawn))).sensor.shape == random_case(5).rig.sensor.shape
    )


def test_flaws_reach_the_file_and_stay_out_of_its_header(tmp_path):
    flaws = "--flaw lens_ghost --flaw clocks --flaw padded=20 --flaw clipping=900 --flaw wrong-trials=2 --flaw early"
    capture = load_capture(written(tmp_path, "stop_sign", "--size", "12", "16", "120", *flaws.split()))
    sensor, counts = capture.sensor, capture.frame(0)
    assert (sensor.trials, sensor.count_limit, sensor.white_flux) == (400_000, None, 2.56)
    assert (counts.max(), counts[..., 100:].max(), pixel_trials_of(counts).max()) == (900, 0, 200_000)
    assert sensor.range_offset_m.std() > 0.03
    drawn = load_capture(written(tmp_path, "random", "--seed", "5", "--flawed", "--layout", "lorry"))
    assert np.array_equal(drawn.frame(0), flawed_case(5, layout="lorry").capture.frame(0))


def test_spots_show_a_soft_focus_and_a_lens_ghost(tmp_path):
    sharp, flawed = (
        load_spots(written(tmp_path, "spots", "--size", "24", "32", "120", *flaws)).lit[0]
        for flaws in ((), ("--flaw", "soft_focus=0.8", "--flaw", "lens_ghost=0.05"))
    )
    assert flawed.max() < 0.4 * sharp.max()
    assert flawed[-2, -3] > 20 * sharp[-2, -3]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("child --size 5000 5000 500", "too large"),
        ("child --size 0 4 4", "at least one row"),
        ("child --frames 0", "--frames"),
        ("child --sunlight nan", "sunlight"),
        ("child --seed -1", "--seed"),
        ("child --sensor ads6311", "lacks"),
        ("child --sensor tmf8820", "bins reach"),
        ("random --dirt 1", "--dirt does not apply"),
        ("spots --frames 2", "--frames does not apply"),
        ("child --flawed", "--flawed does not apply"),
        ("random --layout bars", "--layout goes with"),
        ("child --flaw crosstalk=2", "crosstalk must be from 0 to 0.1, not 2"),
        ("child --flaw padded=170", "bins reach"),
    ],
)
def test_refusals_leave_no_file(tmp_path, capsys, words, cause):
    assert main(["simulate", *words.split(), "-o", str(tmp_path / "out.h5")]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_kept(tmp_path):
    (path := tmp_path / "mine.h5").write_text("mine")
    assert main(["simulate", "child", *SMALL, "-o", str(path)]) == 1
    assert path.read_text() == "mine"
