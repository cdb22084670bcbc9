import sys

import av
import numpy as np
import pytest

from ghostviewer.core.model.errors import Cancelled, InputError
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import Rig, moving_scene, simulate
from ghostviewer.workflows.presenting import video
from ghostviewer.workflows.presenting.story import Story

SIZE = (800, 400)


def orbit(count, simulated=True):
    rig = Rig()
    story = Story(Corrector(rig.sensor, rig.gsf).correct(simulate("child", rig).frame(0)))
    return video.orbit_pictures(story, simulated=simulated, count=count, size=SIZE)


def decoded(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)], file.streams[
            0
        ].guessed_rate


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_an_orbit_turns_and_shows_ghosts_on_the_left_only(tmp_path, name):
    video.save_video(orbit(4), tmp_path / name, 30)
    frames, rate_hz = decoded(tmp_path / name)
    assert (len(frames), frames[0].shape, rate_hz) == (4, (400, 800, 3), 30)
    assert abs(frames[1] - frames[0]).mean() > 3
    red = (frames[0][:330, :, 0] > 150) & (frames[0][:330, :, 2] < 70) & (frames[0][:330, :, 1] < 110)
    assert red[:, :400].sum() > 1000 > 20 > red[:, 400:].sum()


def test_only_simulated_data_is_marked():
    marked, plain = (np.asarray(next(orbit(1, simulated)))[-60:, -120:] for simulated in (True, False))
    assert marked[..., 0].max() > 200 > plain[..., 0].max()


def test_a_sequence_has_a_picture_a_frame_at_its_own_rate(tmp_path):
    capture = simulate(moving_scene("stop_sign", 3))
    pictures = video.sequence_pictures(capture, Rig().gsf, Settings(), size=SIZE)
    video.save_video(pictures, tmp_path / "a.mp4", video.sequence_rate_hz(capture))
    frames, rate_hz = decoded(tmp_path / "a.mp4")
    assert (len(frames), rate_hz) == (3, 10)


def test_a_failure_leaves_no_file(tmp_path, monkeypatch):
    def cancelled():
        yield next(orbit(1))
        raise Cancelled

    with pytest.raises(Cancelled):
        video.save_video(cancelled(), tmp_path / "a.mp4", 30)
    with pytest.raises(InputError, match=r"\.mp4 or \.webm"):
        video.save_video(orbit(1), tmp_path / "a.avi", 30)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"ghostviewer\[video\]"):
        video.save_video(orbit(1), tmp_path / "a.mp4", 30)
    assert not list(tmp_path.iterdir())
