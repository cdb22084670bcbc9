"""A frame against its reference, for the window and the report alike."""

from collections.abc import Callable
from dataclasses import dataclass

from ghostviewer.core.analysis.comparison import Comparison, compare, truth_from_twin
from ghostviewer.core.analysis.score_figures import RANGE_MAP_CAVEAT
from ghostviewer.core.analysis.twin import require_covered_twin
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Capture, Truth
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.errors import about
from ghostviewer.workflows.session.documents import ComparisonReference, OpenGsf


@dataclass(frozen=True, eq=False)
class Compared:
    """A reference's side of one frame."""

    reference: ComparisonReference
    range_m: Floats | None
    result: Result | None = None
    problem: str = ""


def _correct(capture: Capture, index: int, gsf: OpenGsf | None, settings: Settings) -> Result:
    from ghostviewer.core.pipeline.corrector import Corrector

    return Corrector(capture.sensor, gsf.gsf if gsf else None, settings=settings).correct_frame(capture, index)


def compared_side(
    reference: ComparisonReference,
    ours: Result,
    capture: Capture,
    index: int,
    gsf: OpenGsf | None,
    *,
    correct: Callable[[Capture, int, OpenGsf | None, Settings], Result] = _correct,
    read_range_m: Callable[[ComparisonReference, tuple[int, int], int], Floats] = ComparisonReference.read_range_m,
) -> Compared:
    """The capture, index and GSF are those of `ours`. The two functions may be replaced by ones that remember."""
    if reference.firmware and capture.read_firmware_range_m:
        return Compared(reference, capture.read_firmware_range_m(index))
    if reference.range_path:
        return Compared(reference, read_range_m(reference, capture.sensor.shape[:2], index))
    capture = reference.document.capture if reference.document else capture
    settings = reference.settings or ours.settings
    settings = settings.changed(method=reference.method) if reference.method else settings
    if reference.twin:  # The truth must not change with the method that it judges.
        settings = Settings(min_range_m=settings.min_range_m, max_range_m=settings.max_range_m)
    result = correct(capture, min(index, len(capture) - 1), reference.gsf_beside(gsf), settings)
    if reference.twin:
        with about(f"{reference.title} is no covered twin"):
            require_covered_twin(result, ours)
    return Compared(reference, result.range_m, result)


@dataclass(frozen=True)
class Judged:
    comparison: Comparison
    title: str
    """Of the other side."""
    sentence: str


def judged(result: Result, compared: Compared, truth: Truth | None, ignored: Mask) -> Judged:
    assert compared.range_m is not None
    theirs, title, basis = compared.result or compared.range_m, compared.reference.title, "the truth"
    if compared.reference.twin and compared.result:
        theirs, title, truth, basis = (
            result.measured_range_m,
            "Uncorrected",
            truth_from_twin(compared.result),
            "the twin",
        )
    found = compare(result, theirs, truth=truth, ignored=ignored)
    judge = f"Judged by {basis}." if truth else "With no truth, these go by this result's own verdicts."
    caveat = f" {RANGE_MAP_CAVEAT}" if found.obstacles and not found.obstacles[1].by_echo else ""
    counts = (
        f"{found.ghosts_removed:,} false points removed, {found.real_lost:,} real points lost, "
        f"{found.real_gained:,} gained"
    )
    return Judged(found, title, f"Against “{title}”: {counts}. {judge}{caveat}")
