"""Score every method on captures whose truth is known, or on random simulated cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np

from ghostviewer.core.analysis.comparison import truth_from_twin
from ghostviewer.core.analysis.metrics import Score, score
from ghostviewer.core.analysis.obstacles import ObstacleScore, score_obstacles
from ghostviewer.core.analysis.score_figures import OBSTACLE_FIGURES, RANGE_FIGURES, RANGE_MAP_CAVEAT, ScoreFigure
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture, EchoList, Truth
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.settings import METHOD_NAMES, Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.io.checks import shape_text
from ghostviewer.workflows.cautions import cautions_about

_PUBLISHED, _JOINT = "published", "joint"
_FIGURES: tuple[ScoreFigure[Any], ...] = (*RANGE_FIGURES, *OBSTACLE_FIGURES)


@dataclass(frozen=True)
class Evaluation:
    name: str
    simulated: bool
    scores: Mapping[str, Score]
    """By method, over all frames together. A method that cannot run on the capture is absent."""
    obstacles: Mapping[str, ObstacleScore]
    cautions: Sequence[str] = ()
    details: str = ""
    """What is too long for the name."""

    def figures(self, method: str) -> list[float | None]:
        ranges = [figure.of(self.scores[method]) for figure in RANGE_FIGURES]
        return ranges + [figure.of(self.obstacles[method]) for figure in OBSTACLE_FIGURES]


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
    if capture.read_truth is None:
        raise InputError("it holds no truth; give a capture of the same scene with the reflectors covered (--covered)")
    if gsf is None and any(METHODS[method].needs_gsf for method in methods):
        raise InputError("it holds no GSF, without which no method can remove glare; give one with --gsf")
    corrector = Corrector(capture.sensor, gsf, settings=settings, method=methods[0])
    correctors = {method: corrector.with_settings(corrector.settings.changed(method=method)) for method in methods}
    ranges: dict[str, list[Floats]] = {}
    by_frame: dict[str, list[ObstacleScore]] = {}
    true_maps = []
    for index in range(len(capture)):
        frame, truth = capture.frame(index), capture.read_truth(index)
        true_maps.append((truth.range_m, truth.label))
        for method in methods:
            if METHODS[method].takes_echo_lists or not isinstance(frame, EchoList):
                result = correctors[method].correct_frame(capture, index, frame=frame)
                ranges.setdefault(method, []).append(result.range_m)
                by_frame.setdefault(method, []).append(score_obstacles(result, truth))
    if not ranges:
        raise InputError(f"{' and '.join(methods)} cannot correct a list of echoes")
    truth = Truth(*(np.vstack(maps) for maps in zip(*true_maps, strict=True)))
    scores = {method: score(np.vstack(maps), truth) for method, maps in ranges.items()}
    obstacles = {method: reduce(add, frames) for method, frames in by_frame.items()}
    cautions = list(cautions_about(capture, gsf, corrector.settings))
    if not all(each.by_echo for each in obstacles.values()):
        cautions.append(f"{capture.name}: {RANGE_MAP_CAVEAT}")
    return Evaluation(capture.name, capture.simulated, scores, obstacles, cautions)


def evaluate_random_case(
    seed: int,
    *,
    flawed: bool = False,
    flaws: Mapping[str, float] | None = None,
    settings: Settings | None = None,
    methods: Sequence[str] = METHOD_NAMES,
) -> Evaluation:
    """A `flawed` case draws a few flaws of its own. `flaws` gives it these strengths instead."""
    from ghostviewer.simulation import flawed_case, random_case

    case = flawed_case(seed, flaws=flaws) if flawed or flaws else random_case(seed)
    found = evaluate(case.capture, case.gsf, settings=settings, methods=methods)
    details = f"{seed}: {case.summary}" if case.layout else ""
    return replace(found, name=f"{seed}: {case.layout or case.summary}", cautions=(), details=details)


def score_rows(evaluations: Iterable[Evaluation]) -> list[list[str]]:
    """A heading, then one row for each capture and method."""
    rows = [["Capture", "Method", *(figure.title for figure in _FIGURES)]]
    for evaluation in evaluations:
        for index, method in enumerate(evaluation.scores):
            cells = (figure.text(value) for figure, value in zip(_FIGURES, evaluation.figures(method), strict=True))
            rows.append(["" if index else evaluation.name, method, *cells])
    return rows


def summary_rows(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """A heading, then each method's median and worst of every figure over the captures."""
    rows = [["Over all cases", "Method", *(figure.title for figure in _FIGURES)]]
    for statistic in ("median", "worst"):
        for index, method in enumerate(evaluations[0].scores):
            cells = []
            for figure, *column in zip(_FIGURES, *(each.figures(method) for each in evaluations), strict=True):
                values = [value for value in column if value is not None]
                pick = figure.worst if statistic == "worst" else np.median
                cells.append(figure.text(float(pick(values)) if values else None))
            rows.append(["" if index else statistic, method, *cells])
    return rows


def gain_sentence(evaluations: Sequence[Evaluation]) -> str:
    """The false points and misses of `joint` against those of `published`; empty unless both ran."""
    if not {_PUBLISHED, _JOINT} <= evaluations[0].scores.keys():
        return ""
    published, joint = (np.array([each.scores[m].false_points for each in evaluations]) for m in (_PUBLISHED, _JOINT))
    missed = [sum(each.obstacles[method].missed for each in evaluations) for method in (_PUBLISHED, _JOINT)]
    gains = (published + 1) / (joint + 1)
    return (
        f"False points in all: {published.sum():,} with published, {joint.sum():,} with joint. "
        f"Case by case, (published + 1) / (joint + 1) has a median of {np.median(gains):.1f} "
        f"and a worst of {gains.min():.1f} (case {evaluations[gains.argmin()].name}). "
        f"Missed in all: {missed[0]:,} with published, {missed[1]:,} with joint."
    )
