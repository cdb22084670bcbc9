"""Score every method on captures whose truth is known, or on random simulated cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ghostviewer.core.analysis.comparison import truth_from_twin
from ghostviewer.core.analysis.metrics import Score, score
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture, EchoList, Truth
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.settings import METHOD_NAMES, Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.io.inputs.checks import shape_text
from ghostviewer.workflows.cautions import cautions_about

_PUBLISHED, _JOINT = "published", "joint"


@dataclass(frozen=True)
class Evaluation:
    name: str
    simulated: bool
    scores: Mapping[str, Score]
    """By method, over all frames together. A method that cannot run on the capture is absent."""
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Figure:
    """One column of the table."""

    title: str
    of: Callable[[Score], float | None]
    pattern: str
    worst: Callable[[Iterable[float]], float] = max

    def text(self, value: float | None) -> str:
        return "-" if value is None else self.pattern.format(value)


FIGURES = (
    Figure("False points", lambda found: found.false_points, "{:,.0f}"),
    Figure("RMSE m", lambda found: found.rmse_m, "{:.3f}"),
    Figure("delta1", lambda found: found.delta1, "{:.3f}", min),
    Figure("Dropped", lambda found: found.dropped, "{:,.0f}"),
    Figure("Weak kept", lambda found: found.weak_kept, "{:.1%}", min),
    Figure("Reflectors cm", lambda found: found.reflector_error_m and 100 * found.reflector_error_m, "{:.2f}"),
)


def with_truth_from_twin(capture: Capture, covered: Capture) -> Capture:
    """The capture, with truth taken from a second one of the same scene with its reflectors covered.

    The twin has either one frame, for a still scene, or one for each frame. Its edge pixels are not scored.
    """
    if covered.sensor.shape[:2] != capture.sensor.shape[:2]:
        sizes = [shape_text(each.sensor.shape[:2]) for each in (covered, capture)]
        raise InputError(f"the covered capture has {sizes[0]} pixels, but {capture.name} has {sizes[1]}")
    if len(covered) not in (1, len(capture)):
        raise InputError(f"the covered capture has {len(covered)} frames; it needs 1 or {len(capture)}")
    corrector = Corrector(covered.sensor, method=_PUBLISHED)

    @cache
    def truth_of(index: int) -> Truth:
        return truth_from_twin(corrector.correct_frame(covered, index))

    return replace(capture, read_truth=lambda index: truth_of(index % len(covered)))


def evaluate(
    capture: Capture, gsf: Gsf | None, *, settings: Settings | None = None, methods: Sequence[str] = METHOD_NAMES
) -> Evaluation:
    truths = [truth for index in range(len(capture)) if (truth := capture.truth(index))]
    if not truths:
        raise InputError("it holds no truth; give a capture of the same scene with the reflectors covered (--covered)")
    if gsf is None and any(METHODS[method].needs_gsf for method in methods):
        raise InputError("it holds no GSF, without which no method can remove glare; give one with --gsf")
    corrector = Corrector(capture.sensor, gsf, settings=settings, method=methods[0])
    correctors = {method: corrector.with_settings(corrector.settings.changed(method=method)) for method in methods}
    ranges: dict[str, list[Floats]] = {}
    for index in range(len(capture)):
        frame = capture.frame(index)
        for method in methods:
            if METHODS[method].takes_echo_lists or not isinstance(frame, EchoList):
                ranges.setdefault(method, []).append(
                    correctors[method].correct_frame(capture, index, frame=frame).range_m
                )
    if not ranges:
        raise InputError(f"{' and '.join(methods)} cannot correct a list of echoes")
    truth = Truth(np.vstack([each.range_m for each in truths]), np.vstack([each.label for each in truths]))
    scores = {method: score(np.vstack(maps), truth) for method, maps in ranges.items()}
    return Evaluation(capture.name, capture.simulated, scores, cautions_about(capture, gsf, corrector.settings))


def evaluate_random_case(
    seed: int, *, settings: Settings | None = None, methods: Sequence[str] = METHOD_NAMES
) -> Evaluation:
    from ghostviewer.simulation import random_case

    case = random_case(seed)
    scores = evaluate(case.capture, case.gsf, settings=settings, methods=methods).scores
    return Evaluation(f"{seed}: {case.summary}", True, scores)


def score_rows(evaluations: Iterable[Evaluation]) -> list[list[str]]:
    """A heading, then one row for each capture and method."""
    rows = [["Capture", "Method", *(figure.title for figure in FIGURES)]]
    for evaluation in evaluations:
        for index, (method, found) in enumerate(evaluation.scores.items()):
            rows.append(["" if index else evaluation.name, method, *(each.text(each.of(found)) for each in FIGURES)])
    return rows


def summary_rows(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """A heading, then each method's median and worst of every figure over the captures."""
    rows = [["Over all cases", "Method", *(figure.title for figure in FIGURES)]]
    for statistic in ("median", "worst"):
        for index, method in enumerate(evaluations[0].scores):
            cells = []
            for figure in FIGURES:
                values = [value for each in evaluations if (value := figure.of(each.scores[method])) is not None]
                pick = figure.worst if statistic == "worst" else np.median
                cells.append(figure.text(float(pick(values)) if values else None))
            rows.append(["" if index else statistic, method, *cells])
    return rows


def gain_sentence(evaluations: Sequence[Evaluation]) -> str:
    """How many times fewer false points `joint` leaves than `published`; empty unless both ran."""
    if not {_PUBLISHED, _JOINT} <= evaluations[0].scores.keys():
        return ""
    published, joint = (np.array([each.scores[m].false_points for each in evaluations]) for m in (_PUBLISHED, _JOINT))
    gains = (published + 1) / (joint + 1)
    return (
        f"False points in all: {published.sum():,} with published, {joint.sum():,} with joint. "
        f"Case by case, (published + 1) / (joint + 1) has a median of {np.median(gains):.1f} "
        f"and a worst of {gains.min():.1f} (case {evaluations[gains.argmin()].name})."
    )
