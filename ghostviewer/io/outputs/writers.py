"""The table of writers. A new format is one module in `outputs` and one row here."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer import __version__
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.io import result_file
from ghostviewer.io.atomic import OutputError, atomic_write
from ghostviewer.io.errors import PathLike, importing
from ghostviewer.io.outputs import points, records
from ghostviewer.io.outputs.records import ExportChoices, Record
from ghostviewer.io.result_file import About
from ghostviewer.io.sensor_file import typed_fields


@dataclass(frozen=True)
class Writer:
    title: str
    extensions: tuple[str, ...]
    module: str
    """In `outputs`, with write(path, records, about), which for a side file is also given its `part`."""
    arrays: Callable[[Result, ExportChoices], Record]
    holds_sequence: bool = False
    needs_lens: bool = False
    side_suffixes: tuple[str, ...] = ()
    """Of the files that go with it, each as .PART.EXTENSION."""
    always_z_up: bool = False
    extra: str = ""

    @property
    def holds_points(self) -> bool:
        return self.arrays is _POINTS

    @property
    def summary(self) -> str:
        beside = " and ".join(f"NAME{suffix}" for suffix in self.side_suffixes)
        return _SUMMARIES[self.arrays] + f" It comes with {beside}." * bool(beside)

    def paths(self, path: Path) -> list[Path]:
        return [path, *map(path.with_suffix, self.side_suffixes)]

    def implementation(self) -> Any:
        with importing(f"a {self.title}", self.extra):
            return import_module(f"ghostviewer.io.outputs.formats.{self.module}")

    def checked(self, choices: ExportChoices) -> ExportChoices:
        """The choices as this format applies them. Raises InputError for those that it cannot honour."""
        self.implementation()
        if not (self.holds_points or self.arrays is records.every_array) and (
            choices.ghosts or choices.echoes == "all"
        ):
            raise InputError(f"a {self.title} has one range a pixel; for more echoes or ghosts write points or .npz")
        return replace(choices, z_up=choices.z_up or self.always_z_up)

    def require_sensor(self, sensor: Sensor) -> None:
        if self.needs_lens and sensor.lens is None:
            raise InputError(f"a {self.title} needs the sensor's lens (fx, fy, cx, cy); .npz, .csv and .tiff do not")

    def record(self, result: Result, choices: ExportChoices, source: str, frame: int, time_s: float) -> Record:
        self.require_sensor(result.sensor)
        origin = {"source": np.array(source), "source_frame": np.array(frame), "time_s": np.array(time_s, float)}
        return {**self.arrays(result, choices), **origin}

    def save(
        self,
        path: Path,
        frames: Sequence[Record],
        about: About,
        *,
        overwrite: bool = False,
        inputs: Iterable[PathLike] = (),
        sweep: bool = True,
        before_replacing: Callable[[list[Path]], object] | None = None,
    ) -> None:
        """`before_replacing` is shown the finished `paths` while they still have their temporary names."""
        inputs, module = list(inputs), self.implementation()
        about = {**about, "version": points.VERSION} if self.holds_points else about
        with ExitStack() as stack:
            files = [
                stack.enter_context(atomic_write(each, overwrite=overwrite, inputs=inputs, sweep=sweep))
                for each in self.paths(path)
            ]
            module.write(files[0], frames, about)
            for side, suffix in zip(files[1:], self.side_suffixes, strict=True):
                module.write(side, frames, about, part=suffix.split(".")[1])
            if before_replacing:
                before_replacing(files)


_POINTS = points.tables_of_points
_SUMMARIES: dict[object, str] = {
    records.every_array: "Every echo of every pixel, with its range, confidence, glare and verdict.",
    _POINTS: "Surfaces with confidence, glare and verdict; and apart from them, blinded pixels and doubtful echoes.",
    records.whole_range_map: "The best range of each pixel. 0 is no return, and 1 is blinded.",
    records.range_maps: "Metres, then status, confidence, clear range and more. NaN is no return, and -inf is blinded.",
}
WRITERS = (
    Writer("NumPy archive", (".npz",), "npz", records.every_array, holds_sequence=True),
    Writer("HDF5 result", (".h5", ".hdf5"), "result_hdf5", records.every_array, holds_sequence=True),
    Writer("PLY point cloud", (".ply",), "ply", _POINTS, needs_lens=True, side_suffixes=(".blind.ply",)),
    Writer("PCD point cloud", (".pcd",), "pcd", _POINTS, needs_lens=True, side_suffixes=(".blind.pcd",)),
    Writer("LAS point cloud", (".las",), "las", _POINTS, needs_lens=True, side_suffixes=(".blind.las",)),
    Writer("LAZ point cloud", (".laz",), "las", _POINTS, needs_lens=True, side_suffixes=(".blind.laz",)),
    Writer("CSV table", (".csv",), "csv_table", _POINTS, True, side_suffixes=(".blind.csv", ".about.json")),
    Writer("ROS 2 bag", (".mcap",), "ros2", _POINTS, True, needs_lens=True, always_z_up=True, extra="ros"),
    Writer(
        "16-bit PNG range map", (".png",), "png", records.whole_range_map, side_suffixes=(".status.png", ".clear.png")
    ),
    Writer("float TIFF range map", (".tiff", ".tif"), "tiff", records.range_maps),
)
RESULT_EXTENSIONS = tuple(writer.extensions[0] for writer in WRITERS)


def writer_for(path: PathLike) -> Writer:
    for writer in WRITERS:
        if Path(path).suffix.lower() in writer.extensions:
            return writer
    raise OutputError(path, f"the extension picks the format, and must be one of {' '.join(RESULT_EXTENSIONS)}")


def about_export(sensor: Sensor, settings: Settings, choices: ExportChoices, *, simulated: bool, **more: Any) -> About:
    fields = {
        name: value for name, value in typed_fields(sensor).items() if not name.startswith(("pulse", "bin_widths"))
    }
    if sensor.range_gate_m:
        fields["range_gate_m"] = np.nan_to_num(sensor.range_gate_m).tolist()
    if sensor.dead_time_s:
        fields["dead_time_s"] = float(np.nan_to_num(sensor.dead_time_s))
    return {
        "format": "ghostviewer-result",
        "version": result_file.VERSION,
        "software": f"ghostviewer {__version__}",
        **({"origin": "simulated"} if simulated else {}),
        "settings": settings.model_dump(),
        "export": asdict(choices),
        "sensor": fields | {"provenance": {name: str(mark) for name, mark in sensor.provenance.items()}},
        **more,
        "status_codes": {status.name.lower(): status.value for status in Status},
        "verdict_codes": {verdict.name.lower(): verdict.value for verdict in Verdict},
    }


def save_result(
    result: Result,
    path: PathLike,
    choices: ExportChoices | None = None,
    *,
    simulated: bool = False,
    overwrite: bool = False,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write one frame's result in the format that the extension names."""
    writer = writer_for(path)
    choices = writer.checked(choices or ExportChoices())
    about = about_export(result.sensor, result.settings, choices, simulated=simulated)
    writer.save(Path(path), [writer.record(result, choices, "", 0, np.nan)], about, overwrite=overwrite, inputs=inputs)
