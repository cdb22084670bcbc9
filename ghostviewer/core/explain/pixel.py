"""Why a pixel has the range that it has, in plain sentences."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.explain.causes import is_stray_return, outside_source_side
from ghostviewer.core.explain.sources import GlareSource, find_sources, source_of_echo
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import TARGET_REFLECTIVITY, Result, Status, Verdict

_NAMED_SOURCES = 4
_LEAST_NAMED_SHARE = 0.01
_NOTABLE_GHOST_SHARE = 0.1  # Of the reported echo's counts. Nearly every pixel near a reflector has a fainter ghost.
_DARK_OBJECT = (
    TARGET_REFLECTIVITY  # The target of `clear_m`, 10 % over half a pixel, as a reflectivity over the whole of it.
)


@dataclass(frozen=True)
class SourceShare:
    source: GlareSource | None
    """None stands for all the rest of the scene."""
    glare: float
    """Photons a trial."""
    share: float
    """Of the echo's predicted glare."""


@dataclass(frozen=True)
class EchoExplanation:
    slot: int
    verdict: Verdict
    reported: bool
    """Whether it gives the pixel's range."""
    counts: float
    flux: float | None
    measured_range_m: float
    range_m: float
    glare: float | None
    confidence: float
    sources: tuple[SourceShare, ...]
    """Largest first, with the rest of the scene last. Their glare adds up to `glare`."""
    dimmest_seen: float | None
    """The least reflectivity that a surface would need to be kept here; None unless it is a ghost or doubtful."""
    sentence: str = ""

    @property
    def glare_share(self) -> float:
        return min(self.glare / self.flux, 1) if self.glare and self.flux and self.flux > 0 else 0.0


@dataclass(frozen=True)
class PixelExplanation:
    row: int
    col: int
    status: Status
    summary: str
    echoes: tuple[EchoExplanation, ...]
    """Nearest first."""
    leading_slot: int | None
    """That of the echo which matters most."""
    clearance: str
    """How far the ray is known to be empty, and what could hide beyond."""

    def echo(self, slot: int | None = None) -> EchoExplanation | None:
        """The echo in this slot. Failing that, the one that matters most."""
        by_slot: dict[int | None, EchoExplanation] = {echo.slot: echo for echo in self.echoes}
        return by_slot.get(slot) or by_slot.get(self.leading_slot)

    def account(self, slot: int | None = None) -> str:
        """The sentence of that echo, and then what else must be known of the pixel."""
        if (echo := self.echo(slot)) is None:
            return self.summary
        if not echo.reported or self.status == Status.DOUBTFUL:
            return f"{echo.sentence} {self.summary}"
        ghosts = [each for each in self.echoes if each.verdict == Verdict.GHOST]
        rivals = [each for each in ghosts if each.slot < echo.slot or each.counts > echo.counts]
        if (ghost := max(rivals, key=lambda each: each.counts, default=None)) is None:
            return echo.sentence
        where = f"{'In front of' if ghost.slot < echo.slot else 'Behind'} it, at {ghost.measured_range_m:.2f} m"
        return f"{echo.sentence} {where}, a ghost of {ghost.counts:,.0f} counts was removed."


def explain_pixel(result: Result, row: int, col: int) -> PixelExplanation:
    echoes = [_measure(result, row, col, int(slot)) for slot in np.flatnonzero(result.echo_verdict[row, col])]
    told = tuple(replace(echo, sentence=_sentence(result, row, col, echo, echoes)) for echo in echoes)
    status = Status(result.status[row, col])
    summary, clearance = _summary(status, float(result.range_m[row, col])), _clearance(result, row, col, echoes)
    return PixelExplanation(row, col, status, summary, told, leading_slot(result, row, col), clearance)


def leading_slot(result: Result, row: int, col: int) -> int | None:
    """The echo that matters most in a pixel; None if it has none.

    That is a surface won back from glare; else a doubtful echo in front of the range; else a ghost that an uncorrected
    sensor could report; else the reported echo; else the brightest.
    """
    verdicts, counts, best = result.echo_verdict[row, col], result.echo_counts[row, col], result.best_echo[row, col]

    def importance(slot: int) -> tuple[bool, bool, bool, bool, float]:
        in_front = best < 0 or slot < best
        could_fool = best < 0 or counts[slot] >= counts[best] * (_NOTABLE_GHOST_SHARE if in_front else 1)
        return (
            slot == best and verdicts[slot] != Verdict.REAL,
            verdicts[slot] == Verdict.DOUBTFUL and in_front,
            verdicts[slot] == Verdict.GHOST and could_fool,
            slot == best,
            counts[slot],
        )

    return max(map(int, np.flatnonzero(verdicts)), key=importance, default=None)


def telling_pixel(result: Result) -> tuple[int, int]:
    """A pixel that shows the problem well: a typical ghost with a surface behind it, or failing that the brightest."""
    counts = np.nan_to_num(result.echo_counts)
    ghost_counts = np.where(result.echo_verdict == Verdict.GHOST, counts, 0).max(-1)
    fooled = (ghost_counts > 0) & (result.best_echo >= 0) & (result.best_echo != result.brightest_echo)
    candidates = np.flatnonzero(fooled if fooled.any() else ghost_counts)
    if candidates.size:
        pixel = candidates[np.argsort(ghost_counts.take(candidates))[len(candidates) * 3 // 4]]
    else:
        pixel = counts.max(-1).argmax()
    return divmod(int(pixel), result.sensor.cols)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("o") else "s")


def percent(share: float) -> str:
    return "under 1 %" if 0 < share < 0.005 else f"{share * 100:.0f} %"


def _measure(result: Result, row: int, col: int, slot: int) -> EchoExplanation:
    def optional(values: Floats | None) -> float | None:
        return None if values is None else float(values[row, col, slot])

    at, dimmest = (row, col, slot), optional(result.echo_dimmest_seen)
    return EchoExplanation(
        slot,
        Verdict(result.echo_verdict[at]),
        bool(result.best_echo[row, col] == slot),
        float(result.echo_counts[at]),
        optional(result.echo_flux),
        float(result.echo_measured_range_m[at]),
        float(result.echo_range_m[at]),
        optional(result.echo_glare),
        float(result.echo_confidence[at]),
        _shares(result, row, col, slot),
        None if dimmest is None or np.isnan(dimmest) else dimmest,
    )


def _shares(result: Result, row: int, col: int, slot: int) -> tuple[SourceShare, ...]:
    if result.glare_model is None or result.echo_glare is None or not result.echo_glare[row, col, slot] > 0:
        return ()
    parts = result.glare_model.sources_of(row, col, slot).ravel()
    total = float(parts.sum(dtype=float))
    if not total > 0:
        return ()
    named = [(source, float(parts[source.members].sum(dtype=float))) for source in find_sources(result)]
    strongest = int(parts.argmax())
    if parts[strongest] > 0.1 * total and not any(strongest in source.members for source, _ in named):
        named.append((source_of_echo(result, strongest), float(parts[strongest])))
    named = sorted((pair for pair in named if pair[1] >= _LEAST_NAMED_SHARE * total), key=lambda pair: -pair[1])
    shares = [SourceShare(source, glare, glare / total) for source, glare in named[:_NAMED_SOURCES]]
    rest = total - sum(share.glare for share in shares)
    return (*shares, SourceShare(None, rest, rest / total)) if rest > 1e-6 * total else tuple(shares)


def _summary(status: Status, range_m: float) -> str:
    return {
        Status.CLEAR: f"A surface at {range_m:.2f} m.",
        Status.GHOST_REMOVED: f"The surface is at {range_m:.2f} m.",
        Status.RECOVERED: f"A surface at {range_m:.2f} m, recovered from under glare.",
        Status.INFERRED: f"A surface is inferred at {range_m:.2f} m; its own light was not seen.",
        Status.BLINDED: "Blinded: a surface here could not have been seen. This is not free space.",
        Status.NO_RETURN: "No surface returned enough light.",
        Status.BAD_PIXEL: "A bad or masked pixel: it gives no point.",
        Status.DOUBTFUL: f"A surface at {range_m:.2f} m, but an echo in front of it could be glare or an object.",
    }[status]


def _clearance(result: Result, row: int, col: int, echoes: list[EchoExplanation]) -> str:
    clear_m, best = float(result.clear_m[row, col]), result.best_echo[row, col]
    if not np.isfinite(clear_m):
        return ""
    reach = f"Known clear to {clear_m:.2f} m." if clear_m > 0 else "No part of this ray is known to be clear."
    veils = [(echo.dimmest_seen, echo) for echo in echoes if echo.dimmest_seen and (best < 0 or echo.slot < best)]
    if not veils:
        return reach
    # The nearest that could hide something, or else the one that comes closest to it.
    dimmest, veil = next((each for each in veils if each[0] > _DARK_OBJECT), max(veils, key=lambda each: each[0]))
    glare = f"the glare at {veil.measured_range_m:.2f} m"
    if dimmest > 1:
        return f"{reach} Even a white object could hide in {glare}."
    if dimmest > _DARK_OBJECT:
        darker = f"anything darker than {percent(dimmest)} reflectivity"
        return f"{reach} A child in dark clothes could hide in {glare}, as could {darker}."
    return f"{reach} A child in dark clothes would have shown in {glare}: {percent(dimmest)} reflectivity is enough."


def _sentence(result: Result, row: int, col: int, echo: EchoExplanation, echoes: list[EchoExplanation]) -> str:
    if result.echo_kept[row, col, echo.slot] and (doubt := _doubt(result, row, col, echo)):
        return doubt
    match echo.verdict:
        case Verdict.GHOST if outside := _outside_sentence(result, row, col, echo):
            return outside
        case Verdict.GHOST:
            source = echo.sources[0].source if echo.sources else None
            beyond = " That source touches the edge, so more of it may lie outside the frame."
            return _ghost_sentence(echo) + (beyond if source and source.at_edge else "")
        case Verdict.RECOVERED:
            return f"Recovered: {_glare_clause(echo)}, but what is left is a real surface at {echo.range_m:.2f} m."
        case Verdict.INFERRED:
            return (
                "Inferred: the glare could hide a surface here, and the pixels around say that it does. Their surface "
                "goes on into it, or the background that they see is missing."
            )
        case Verdict.AFTERPULSE:
            parent = max((each for each in echoes if each.slot < echo.slot), key=lambda each: each.counts, default=None)
            cause = f"the return at {parent.measured_range_m:.2f} m" if parent else "an earlier return"
            return f"Not glare: this is an afterpulse or the tail of {cause}, made inside the detector."
        case Verdict.DOUBTFUL:
            return (
                f"Doubtful: {_glare_clause(echo)}. The rest could be an error of that prediction or a surface, and "
                "this frame cannot tell which. It is no point, and no free space either."
            )
        case Verdict.HAZE:
            return (
                "Haze: light that the air scatters back, as fog and dust do. It is far wider than a pulse, and nearly "
                "every pixel has it and sees through it."
            )
        case Verdict.COVER_GLASS:
            return "Cover glass: the return of the sensor's own window. Nearly every pixel has it and sees through it."
        case Verdict.NOISE:
            return "Not kept: this peak is too weak to tell from the background and from stray light."
        case Verdict.CROSSTALK:
            return "Crosstalk: a far brighter pixel next to this one spills into it, by its avalanches or soft focus."
        case Verdict.GATED:
            return f"Not kept: {echo.range_m:.2f} m is outside the range gate."
    return _kept_sentence(echo, echoes)


def _outside_sentence(result: Result, row: int, col: int, echo: EchoExplanation) -> str:
    """For a ghost whose glare mostly comes from beyond the frame; "" for any other."""
    parts = result.glare_model.from_outside(row, col, echo.slot) if result.glare_model else {}
    edge = max(parts, key=parts.__getitem__, default=None)
    if edge is None or not echo.glare or parts[edge] < echo.glare / 2:
        return ""
    share = percent(echo.glare_share * parts[edge] / echo.glare)
    return f"Ghost: {share} of this echo is glare from a source outside the frame, beyond its {edge} edge."


def _glare_clause(echo: EchoExplanation) -> str:
    clause = f"{percent(echo.glare_share)} of this echo is glare"
    first = echo.sources[0] if echo.sources else None
    if first is None:
        return clause
    if first.source is None or (first.share < 0.5 and echo.sources[-1].source is None and echo.sources[-1].share > 0.5):
        return f"{clause} from many surfaces at this range"
    if first.share > 0.95:
        return f"{percent(echo.glare_share * first.share)} of this echo is glare from {first.source.name}"
    return f"{clause}, {percent(first.share)} of it from {first.source.name}"


def _ghost_sentence(echo: EchoExplanation) -> str:
    if echo.glare_share >= 0.7:
        return f"Ghost: {_glare_clause(echo)}."
    return f"Ghost: {_glare_clause(echo)}. What is left lies within the GSF's error, so it is not kept."


def _doubt(result: Result, row: int, col: int, echo: EchoExplanation) -> str:
    """Why a kept echo may be no surface; "" if nothing says so."""
    if echo.glare_share < 0.5 and is_stray_return(result, row, col, echo.slot):
        return (
            "Not glare: most pixels see through an echo at this very range, so it is probably the sensor's own stray "
            "return. A range gate removes it."
        )
    if echo.glare is not None and (side := outside_source_side(result, row, col, echo.slot)):
        return (
            f"Kept, but doubtful: a see-through sheet at this range brightens towards the {side} edge, so it may be "
            "glare from a source outside the frame."
        )
    return ""


def _kept_sentence(echo: EchoExplanation, echoes: list[EchoExplanation]) -> str:
    if echo.glare is None:
        return "Kept, but not checked for glare: none was predicted."
    source = echo.sources[0].source if echo.sources else None
    sees_through = any(each.slot > echo.slot and each.verdict == Verdict.REAL for each in echoes)
    if sees_through and source and source.at_edge and echo.glare_share > 0.2:
        return f"Kept, but doubtful: {_glare_clause(echo)}, and more of that source may lie outside the frame."
    if sees_through:
        return (
            f"Real: glare does not explain this echo (it gives {percent(echo.glare_share)}). A surface shows behind "
            "it, so it may be an edge, foliage or glass."
        )
    walk_m = echo.range_m - echo.measured_range_m
    pileup = f", and pile-up made it read {walk_m * 100:.0f} cm too near" if walk_m >= 0.02 else ""
    return f"Real: glare explains {percent(echo.glare_share)} of this echo{pileup}."
