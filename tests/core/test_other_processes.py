import multiprocessing
import pickle

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.io.inputs.formats import numpy_files
from ghostviewer.simulation import Rig, moving_scene, simulate, simulated_sensor


@pytest.fixture(scope="module")
def rig():
    return Rig(simulated_sensor(24, 32, 96))


@pytest.fixture(scope="module")
def simulated(rig):
    return simulate(moving_scene("stop_sign", 2), rig)


@pytest.mark.parametrize("source", ["memory", "a.h5", "a.npz", "long.npz", "folder"])
def test_any_capture_can_be_pickled(source, simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(numpy_files, "_STREAM_FROM_BYTES", 0 if source == "long.npz" else 2**30)
    capture, frames = simulated, [simulated.frame(0), simulated.frame(1)]
    if source == "a.h5":
        gv.save_capture(simulated, tmp_path / source)
    elif source == "folder":
        (tmp_path / source).mkdir()
        for index, frame in enumerate(frames):
            np.save(tmp_path / source / f"{index}.npy", frame)
    elif source != "memory":
        np.savez(tmp_path / source, frames)
    if source != "memory":
        capture = gv.load_capture(tmp_path / source, sensor=simulated.sensor, flip="rows", sum_frames=2)
    expected, again = capture.frame(-1), pickle.loads(pickle.dumps(capture))
    assert (type(again), len(again), again.sensor.trials) == (type(capture), len(capture), capture.sensor.trials)
    np.testing.assert_array_equal(again.frame(-1), expected)
    assert source == "memory" or len(pickle.dumps(capture)) < expected.nbytes / 4, "the frames stay in their file"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_pool_gives_what_the_parent_does_after_the_parent_has_corrected(start, rig, simulated, tmp_path):
    gv.save_capture(simulated, tmp_path / "a.h5")
    capture, corrector = gv.load_capture(tmp_path / "a.h5"), gv.Corrector(rig.sensor, rig.gsf)
    expected = [corrector.correct_frame(capture, index) for index in range(2)]
    with multiprocessing.get_context(start).Pool(1) as pool:
        results = pool.starmap_async(corrector.correct_frame, [(capture, 0), (capture, 1)]).get(timeout=300)
    for result, own in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result.echo_range_m, own.echo_range_m)
        assert result.glare_model is not None
