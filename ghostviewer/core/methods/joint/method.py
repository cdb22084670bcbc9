"""The steps of `joint`, in order. docs/method.md explains each."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator, widest_spill_rows
from ghostviewer.core.kernels.template import Template, pulse_template
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes import report as field
from ghostviewer.core.methods.joint.echoes.crosstalk import measured_crosstalk
from ghostviewer.core.methods.joint.echoes.faint_listed import with_faint_echoes
from ghostviewer.core.methods.joint.echoes.fitting import Search, fit_echoes, window_of
from ghostviewer.core.methods.joint.echoes.inference import Sights, infer_hidden
from ghostviewer.core.methods.joint.echoes.report import report, sights_of
from ghostviewer.core.methods.joint.echoes.screen import find_screen, glass_bins
from ghostviewer.core.methods.joint.echoes.table import EchoTable, has_open_view
from ghostviewer.core.methods.joint.echoes.verdicts import DOUBTFUL_SHARE, Rules, allowed_share, glare_sigma, judge
from ghostviewer.core.methods.joint.glare.drift import Basis, Drift, basis_of
from ghostviewer.core.methods.joint.glare.solution import GlareSolution, Problem, solve_glare
from ghostviewer.core.methods.joint.glare.virtual_sources import glare_from_beyond
from ghostviewer.core.methods.joint.glare.zones import error_base, has_zones
from ghostviewer.core.methods.joint.light.frame import FrameLight, light_of
from ghostviewer.core.methods.joint.model_fit import model_fit
from ghostviewer.core.methods.joint.survey.detector import DetectorFit
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.beam import scan_rings
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.result import TARGET_REFLECTIVITY
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.clearance import Reference, reference_of
from ghostviewer.core.pipeline.findings import Findings, Gate
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup

_BALANCE_REACH = 3.0
"""The balance's ends multiply and divide the allowed glare error by this."""
_CANDIDATE_SHARE = 0.7
"""Of the detection threshold: how far a candidate must stand above shot noise."""
_MOST_ERROR_TO_INFER = 0.06
"""Under glare that is known less well, the neighbours that an inference rests on are often ghosts themselves."""
_MOST_HIDDEN_TO_INFER = 0.4
"""Of a frame that shows no sky. So much glare may cover all of that, so that it only seems to be a room."""
_MOST_OUTSIDE_TO_INFER = 0.05
"""Of a pixel's glare."""


@dataclass(frozen=True, eq=False)
class Learnt:
    """What one frame tells the later ones of its sequence."""

    detector: DetectorFit
    drift: Drift | None


def prepare(setup: Setup, settings: Settings) -> None:
    _basis(setup, settings)
    _stray(setup, settings)


@one_blas_thread()
def find(job: FrameJob) -> Findings:
    settings, operator = job.settings, job.setup.operator(job.settings)
    learnt = job.learnt if isinstance(job.learnt, Learnt) and settings.follow_drift else None
    start_light = light_of(job, operator, learnt.detector if learnt else None)

    def solve() -> tuple[FrameLight, GlareSolution]:
        light = start_light()
        basis = _basis(job.setup, settings) if settings.follow_drift else None
        return light, solve_glare(_problem(job, light, operator), operator, basis, learnt.drift if learnt else None)

    light, solved = job.stages.run("Solving for glare", 0.3, (operator, settings.follow_drift, learnt), solve)
    found = job.stages.run("Judging echoes", 0.85, settings, lambda: _findings(job, light, solved, operator))
    return with_faint_echoes(found, job) if isinstance(job.frame, EchoList) else found


def _template(detector: DetectorFit) -> Template:
    return pulse_template(detector.timing.pulse, detector.timing.bin_width_s, detector.stretch)


def _problem(job: FrameJob, light: FrameLight, operator: GlareOperator | None) -> Problem:
    timing, template, reach = light.detector.timing, _template(light.detector), job.setup.reach()
    revival = 0 if isinstance(job.frame, EchoList) else timing.revival_bins
    sigma = _CANDIDATE_SHARE * job.settings.detection_sigma
    search = Search(
        sigma,
        0.0,
        light.least_variance,
        float(timing.trials),
        revival,
        reach,
        window_of(reach),
        glass_bins(timing),
        job.setup.clock_bins,
    )
    allowed_sigma, linear = glare_sigma(len(light.linear.background)), light.linear

    def candidates(glare: Floats, error: float) -> EchoTable:
        base = error_base(linear, glare, operator, template.width_bins) if operator and has_zones(operator) else glare
        # Whatever might be doubtful must be found.
        share = DOUBTFUL_SHARE * allowed_share(max(error, budget.GLARE_LEAST), allowed_sigma) / sigma
        return fit_echoes(linear, glare, base, template, search._replace(glare_error=share))

    def reference(table: EchoTable) -> Reference:
        haze = light.backdrop.haze if light.backdrop.hazy else None
        return reference_of(job.setup.sensor, timing, table.brightest, table.brightest_bins, haze)

    return Problem(linear, light.refit, template, timing.trials, candidates, reference)


def _findings(job: FrameJob, light: FrameLight, solved: GlareSolution, calibrated: GlareOperator | None) -> Findings:
    settings, table, detector, clock_bins = job.settings, solved.table, light.detector, job.setup.clock_bins
    timing, template, haze = detector.timing, _template(detector), light.backdrop.haze * light.backdrop.hazy
    rules = Rules(
        settings.detection_sigma,
        glare_sigma(len(table.filled)) * _BALANCE_REACH ** (1 - 2 * settings.balance),
        solved.gain,
        solved.error,
        template.width_bins,
        light.least_variance,
        find_screen(table, timing, solved.reference, light.backdrop.hazy),
        _gate(job, table, timing.trials, template.width_bins),
        solved.reference,
        _stray(job.setup, settings),
        measured_crosstalk(table, template.width_bins),
        budget.FOCUS if calibrated and calibrated.gsf.core_px else 0.0,
    )
    judged, rules = judge(table, rules)
    sights = sights_of(table, judged, solved.reference)
    chance, inferred_bins = infer_hidden(table, judged, sights, light.linear, solved.glare, template, rules, clock_bins)
    if light.cut_short is not None:
        chance[light.cut_short], inferred_bins[light.cut_short] = 1, np.nan
    hidden = chance, np.where(_may_infer(solved, sights) & settings.infer_hidden, inferred_bins, np.float32(np.nan))
    peak, reach = int(haze.argmax()), job.setup.reach()
    haze_echo = max(peak + 0.5, solved.reference.zero_bins), float(haze[max(peak - reach, 0) : peak + reach + 1].sum())
    values, verdicts, doubt_bins, blinded = report(
        table, judged, sights, hidden, haze_echo, rules, clock_bins, timing.trials, settings.echoes
    )
    times = values[field.TIME]
    if light.backdrop.uneven:
        # Bins were taken as even so far, which is the same small error in every pixel.
        edges = np.r_[0, light.backdrop.widths.cumsum()]
        bins, zero_bins = np.arange(len(edges)), solved.reference.zero_bins
        # Widths that the frame gave add up their errors, so they say nothing of time zero.
        shifts = edges - bins - np.interp(zero_bins, bins, edges - bins) * (job.setup.bin_widths is None)
        pulse = np.bartlett(2 * round(template.width_bins) + 1)
        shifts = np.convolve(shifts, pulse / pulse.sum(), "same")
        times = (times + np.interp(times, bins, shifts)).astype(np.float32)
    return Findings(
        replace(timing, pulse=detector.pulse),
        light.linear.background,
        reach,
        verdicts,
        counts=values[field.COUNTS],
        middle_bin=values[field.TIME],
        measured_time_bins=values[field.MEASURED],
        time_bins=times,
        confidence=values[field.CONFIDENCE],
        rank=values[field.CONFIDENCE],
        flux=values[field.FLUX],
        glare=values[field.GLARE] if calibrated else None,
        source_flux=values[field.SOURCE],
        time_sigma_bins=values[field.SIGMA],
        blinded=blinded if light.cut_short is None else blinded | light.cut_short,
        hides=values[field.HIDES],
        doubt_bins=doubt_bins,
        reference=solved.reference,
        backdrop=light.backdrop,
        least_variance=light.least_variance,
        operator=solved.operator,
        outside=solved.outside,
        fit=model_fit(job, light, solved, rules),
        learnt=Learnt(detector, solved.drift if solved.drift and solved.drift.probes else None),
    )


def _may_infer(solved: GlareSolution, sights: Sights) -> Mask:
    """(pixels,) In the open, glare from outside is fitted to the very pixels that it may hide, and proves nothing."""
    hidden = np.flatnonzero(sights.hiding_slot >= 0)
    covered = len(hidden) > _MOST_HIDDEN_TO_INFER * len(solved.error)
    open_view = (covered or bool(solved.outside)) and has_open_view(solved.table, solved.reference)
    sound = np.full(len(solved.error), solved.error.min() < _MOST_ERROR_TO_INFER and (open_view or not covered))
    if solved.outside and open_view:
        outside = np.sum([source.image.take(hidden) for source in solved.outside], 0)
        sound[hidden] &= (
            outside < _MOST_OUTSIDE_TO_INFER * solved.table.echoes["glare"][sights.hiding_slot[hidden], hidden]
        )
    return sound


def _gate(job: FrameJob, table: EchoTable, trials: float, width_bins: float) -> Gate:
    """Something solid that touches the sensor saturates it, and may be ranged a little short of 0."""
    first_bin, last_bin = (limit - job.setup.clock_bins for limit in job.gate())
    if not (job.settings.min_range_m or job.setup.sensor.range_gate_m):
        first_bin = first_bin - np.float32(width_bins / 2) * (table.most_counts > trials / 2)
    return Gate(first_bin, last_bin)


def _stray(setup: Setup, settings: Settings) -> Floats:
    operator = setup.operator(settings)
    if operator is None:
        return np.zeros_like(setup.clock_bins)
    return setup.table(
        "stray glare", operator, lambda: glare_from_beyond(operator).ravel() / np.float32(TARGET_REFLECTIVITY)
    )


def _basis(setup: Setup, settings: Settings) -> Basis | None:
    operator = setup.operator(settings)
    if operator is None:
        return None

    def make() -> Basis:
        if settings.band_rows:
            return basis_of(operator, np.where(operator.scan > 0, 0, -1))
        rings = scan_rings(setup.sensor)
        return basis_of(operator, np.where(rings <= widest_spill_rows(setup.sensor, operator.gsf), rings, -1))

    return setup.table("drift basis", (settings.band_rows, settings.glare_growth), make)
