"""The demo's drive, with each simulated frame kept on disk. The corrections are always run anew."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ghostviewer.core.kernels.jit import sources_digest
from ghostviewer.core.model.capture import Capture, Frame, Truth
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.capture_file import load_capture_file, save_capture
from ghostviewer.simulation import drives

SIZE, FRAMES = (96, 128), 60


def demo_drive(folder: Path) -> Capture:
    """Simulating a frame takes ten times as long as reading it. A folder that cannot be used only costs that time."""
    drive, source = drives.simulate_drive(rig=drives.drive_rig(*SIZE), frames=FRAMES), Path(drives.__file__)
    version = "{}-{}x{}x{}".format(sources_digest(source, source.parents[2]), FRAMES, *SIZE)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob("drive-*.h5"):
            if version not in path.name:
                path.unlink()

    @lru_cache(1)
    def read(index: int) -> tuple[Frame, Truth]:
        path = folder / f"drive-{version}-{index}.h5"
        with suppress(InputError):
            return _frame_and_truth(load_capture_file(path), 0)
        frame, truth = _frame_and_truth(drive, index)
        with suppress(InputError):
            save_capture(
                Capture(drive.sensor, 1, lambda _: frame, lambda _: truth, simulated=True), path, overwrite=True
            )
        return frame, truth

    return replace(drive, read_frame=lambda index: read(index)[0], read_truth=lambda index: read(index)[1])


def _frame_and_truth(capture: Capture, index: int) -> tuple[Frame, Truth]:
    if (truth := capture.truth(index)) is None:
        raise InputError("it has no truth")
    return capture.frame(index), truth
