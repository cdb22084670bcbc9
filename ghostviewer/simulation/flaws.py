"""The ways in which a real sensor, the air before it and its files differ from the textbook."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import LensGhost
from ghostviewer.core.model.lens import Lens


@dataclass(frozen=True)
class FlawKind:
    help: str
    """What the strength means."""
    usual: tuple[float, float]
    """The strengths that random cases draw from."""
    limits: tuple[float, float]
    """Of a strength other than `absent`."""
    absent: float = 0.0

    @property
    def typical(self) -> float:
        return float(f"{np.sqrt(np.prod(self.usual)):.2g}")


def _flaw(help: str, usual: tuple[float, float], limits: tuple[float, float], absent: float = 0.0) -> Any:
    return field(default=absent, metadata={"kind": FlawKind(help, usual, limits, absent)})


@dataclass(frozen=True)
class Flaws:
    """The strength of each flaw; by default there are none. A header tells only of the clocks and the exposure."""

    outside: float = _flaw("How far the laser lights beyond each edge, over the longer side", (0.15, 0.3), (0, 1))
    lens_ghost: float = _flaw("Share of the light that is refocused opposite the centre", (5e-4, 0.01), (0, 0.5))
    soft_focus_px: float = _flaw("Sigma of the focus, in pixels", (0.25, 0.6), (0.01, 10))
    haze_per_m: float = _flaw("Extinction of the air, for each metre", (0.004, 0.04), (0, 2))
    cover_glass: float = _flaw("Photons a trial that the sensor's window returns", (0.005, 0.3), (0, 100))
    slow_tail: float = _flaw("Share of the photons that diffuse, and fire late", (0.01, 0.06), (0, 1))
    crosstalk: float = _flaw("Chance that an avalanche fires each of four neighbours", (0.005, 0.03), (0, 0.1))
    clocks_bins: float = _flaw("RMS error of the pixels' clocks, in bins", (0.3, 1.5), (0, 100))
    uneven_bins: float = _flaw("RMS spread of the bins' widths, over their mean", (0.03, 0.2), (0, 0.5))
    other_dead_time: float = _flaw("1 swaps paralysable and free-running", (1, 1), (1, 1))
    short_exposure_trials: float = _flaw("Trials in a frame", (2000, 10_000), (1, 1e9))
    padded_bins: float = _flaw("Bins at the end that are always zero", (8, 60), (1, 1e6))
    clipping_counts: float = _flaw("Count at which a bin clips", (2000, 16_000), (1, 1e9))
    wrong_trials: float = _flaw("The header's trials over the true ones", (0.5, 4), (0.001, 1000), absent=1.0)
    early_stop_counts: float = _flaw("Count in its fullest bin at which a pixel stops", (500, 8000), (1, 1e9))

    ghost_radius_px: float = 2.0
    ghost_magnification: float = 1.0
    haze_overlap_m: float = 1.0
    """The range from which beam and view mostly overlap. Nearer haze is hardly seen."""
    tail_decay_s: float = 10e-9
    seed: int = 0
    """Draws the clocks and the bins' widths, which stay the same from frame to frame."""

    def __post_init__(self) -> None:
        for name, strength in self.strengths.items():
            low, high = FLAW_KINDS[name].limits
            if not low <= strength <= high:
                allowed = f"{low:g}" if low == high else f"from {low:g} to {high:g}"
                raise InputError(f"the flaw {name} must be {allowed}, not {strength:g}")
        for name in ("ghost_radius_px", "ghost_magnification", "haze_overlap_m", "tail_decay_s"):
            if not 0 < getattr(self, name) <= 100:
                raise InputError(f"the flaws' {name} must be above 0 and at most 100, not {getattr(self, name):g}")

    @property
    def strengths(self) -> dict[str, float]:
        """Of the flaws that are present."""
        return {name: getattr(self, name) for name, kind in FLAW_KINDS.items() if getattr(self, name) != kind.absent}

    def ghost_of(self, lens: Lens) -> LensGhost:
        """Two reflections in the lens put a ghost out of focus, so it is an image of the round aperture."""
        reach = int(self.ghost_radius_px + 0.5)
        disc = np.clip(self.ghost_radius_px + 0.5 - np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
        image = (self.lens_ghost * disc / disc.sum()).astype(np.float32)
        return LensGhost(image, lens.cy, lens.cx, self.ghost_magnification)

    def clock_errors_bins(self, rows: int, cols: int) -> Floats:
        """(rows, cols) how late each pixel stamps a photon. A column shares a clock line, and half of the variance."""
        random = np.random.default_rng([self.seed, 1])
        return (random.normal(size=cols) + random.normal(size=(rows, cols))) * self.clocks_bins / 2**0.5

    def bin_widths(self, bins: int) -> Floats:
        """(bins,) of a delay line that divides each beat of an exact clock unevenly, and no two quite alike."""
        random = np.random.default_rng([self.seed, 2])
        taps = random.choice([4, 8, 16])
        errors = random.normal(size=taps) + 0.5 * random.normal(size=(bins // taps + 1, taps))
        errors -= errors.mean(1, keepdims=True)
        widths = np.exp(self.uneven_bins * errors / errors.std())
        return np.asarray((widths / widths.mean(1, keepdims=True)).ravel()[:bins])


FLAW_KINDS: dict[str, FlawKind] = {each.name: each.metadata["kind"] for each in fields(Flaws) if each.metadata}


def parse_flaws(words: Iterable[str]) -> dict[str, Any]:
    """Strengths from words such as `haze_per_m=0.02`. A name's start will do, and alone it gets a typical strength."""
    strengths = {}
    for word in words:
        start, given, text = word.partition("=")
        names = [name for name in FLAW_KINDS if name.startswith(start.strip().replace("-", "_"))]
        if len(names) != 1:
            raise InputError(f"{start!r} does not name one flaw; choose from {', '.join(names or FLAW_KINDS)}")
        try:
            strengths[names[0]] = float(text) if given else FLAW_KINDS[names[0]].typical
        except ValueError:
            raise InputError(f"the strength of {names[0]} must be a number, not {text!r}") from None
    return strengths
