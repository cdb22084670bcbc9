"""The figures of a score, as the columns that `evaluate`, Compare and reports show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ghostviewer.core.analysis.metrics import WRONG_M, Score
from ghostviewer.core.analysis.obstacles import ObstacleScore

Scored = TypeVar("Scored")

RANGE_MAP_CAVEAT = "The truth is only a range map, so phantoms and misses at edges and thin objects go uncounted."


@dataclass(frozen=True)
class ScoreFigure(Generic[Scored]):
    title: str
    help: str
    of: Callable[[Scored], float | None]
    pattern: str = "{:,.0f}"
    worst: Callable[[Iterable[float]], float] = max

    def text(self, value: float | None) -> str:
        return "-" if value is None else self.pattern.format(value)

    def cell(self, score: Scored | None) -> str:
        return self.text(None if score is None else self.of(score))


RANGE_FIGURES: tuple[ScoreFigure[Score], ...] = (
    ScoreFigure(
        "False points",
        f"Ranges more than {WRONG_M} m from the truth, or where there is no surface.",
        lambda found: found.false_points,
    ),
    ScoreFigure("RMSE m", "Root mean square error of the surfaces' ranges.", lambda found: found.rmse_m, "{:.3f}"),
    ScoreFigure("delta1", "The share of surfaces ranged to within 1 %.", lambda found: found.delta1, "{:.3f}", min),
    ScoreFigure("Dropped", "Surfaces that have no range.", lambda found: found.dropped),
    ScoreFigure(
        "Weak kept",
        "The share of a dark object's pixels whose range is right. Glare at its range counts, even uncorrected.",
        lambda found: found.weak_kept,
        "{:.1%}",
        min,
    ),
    ScoreFigure(
        "Reflectors cm",
        "Median error on retroreflectors.",
        lambda found: found.reflector_error_m and 100 * found.reflector_error_m,
        "{:.2f}",
    ),
)

OBSTACLE_FIGURES: tuple[ScoreFigure[ObstacleScore], ...] = (
    ScoreFigure(
        "Phantoms", "Pixels with a false point, or with a kept echo where no surface is.", lambda found: found.phantoms
    ),
    ScoreFigure(
        "Missed", "Pixels whose nearest surface would show without glare, and is not kept.", lambda found: found.missed
    ),
    ScoreFigure("Silent", "Misses where the view is said to be empty past the surface.", lambda found: found.silent),
    ScoreFigure(
        "Doubted",
        "The share of surfaces up to which the view is not said to be empty.",
        lambda found: found.doubted_share,
        "{:.1%}",
    ),
    ScoreFigure(
        "Inferred right",
        "The share of inferred points that lie on a surface.",
        lambda found: found.inferred_right_share,
        "{:.1%}",
        min,
    ),
)
