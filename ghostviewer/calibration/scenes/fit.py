"""A GSF, and the beam's spill, from ordinary captures with bright returns. No truth and no poses are needed.

A dim pixel near a bright return holds either glare alone, or glare and a surface, which can only add light. So the
fit follows the lower edge of the light: a mixture of the two cases, solved by expectation-maximisation.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy import optimize, special

from ghostviewer.calibration.fitness import remark
from ghostviewer.calibration.scenes.light import Pixels, SceneLight, scene_light
from ghostviewer.calibration.scenes.model import Field, SceneModel, SourcePixels
from ghostviewer.calibration.scenes.pairs import with_own_pairs
from ghostviewer.calibration.spots.bench_faults import without_doubtful_floor
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import MOST_ZONES, Gsf
from ghostviewer.core.model.progress import Progress, unreported

_ROUNDS = 8
_LEAST_GHOSTS = 40
_GHOST_SIGMA = 6
_LEAST_ERROR, _MOST_ERROR = 0.01, 0.4
_INDEPENDENT_PROBES = 400
"""Neighbouring probes share their errors, so against the priors all of them count as only this many."""
_PROBES_FOR_THE_FIELD = 3500
_FIELD_SPREAD = Field(0.06, 0.06, 0.15, 0.15)
_DRIFTS_TRIED = np.linspace(-0.12, 0.12, 13)
_SPILL_SPREAD, _RING_SPREAD = 0.2, 0.1
_STUDENT_SPREAD = 1.22
"""The standard deviation, in scales, of the t distribution of 6 degrees of freedom that ghosts are given."""
_ERROR_ELSEWHERE = 0.03
"""Of a GSF from scenes alone, at places in the field where they had no source."""
_ONE_VIEW = remark("lens ghost", "its lens ghost rests on one view; confirm it with the reflector elsewhere")


@dataclass(frozen=True, eq=False)
class _State:
    amounts: Floats
    spill: Floats
    field: Field
    error: float = 0.3
    """Relative scatter of glare-only probes about the fit."""
    ghost_shares: tuple[float, ...] = (0.3, 0.8)
    """Of probes that are their pixel's strongest return, and of those that are outshone."""

    def glare(self, by_part: Floats) -> Floats:
        return np.asarray(np.maximum(by_part @ self.amounts @ np.r_[1, self.spill], 0))


@one_blas_thread()
def gsf_from_scenes(
    captures: Sequence[Capture], start: Gsf | None = None, *, fit_delay: bool = False, progress: Progress = unreported
) -> Gsf:
    """Refine `start`, or fit a GSF from nothing. Raises InputError if the captures hold too little glare."""
    _require_one_sensor(captures, start)
    model = SceneModel(captures[0].sensor, start and without_doubtful_floor(start))
    bin_width_s = model.sensor.timing.bin_width_s
    delay = _delay_in_bins(start, bin_width_s)
    light = scene_light(
        captures,
        model.beam >= 0,
        delayed=fit_delay or len(delay) > 1,
        lens_ghost=start.lens_ghost if start else None,
        progress=progress,
    )
    if light is None or len(light.probes) < _LEAST_GHOSTS:
        raise _too_little_glare(0)
    probes, state = light.probes, _first_state(model)
    direct: Floats = light.sources.light * (light.sources.light > 0.1 * _brightest(light))
    fewer = slice(None, None, 1 + len(probes) // _PROBES_FOR_THE_FIELD)
    for round_ in range(_ROUNDS):
        progress("Fitting the glare", (1 + round_) / (_ROUNDS + 2))
        sources = _arriving(light, direct, delay)
        if round_ == 1 and model.discs.size:
            state = _with_best_drift(model, probes.take(fewer), sources, state)
        by_part = model.glare_by_part(probes, sources, state.field)
        state = _settled(model, probes, by_part, state, first=not round_)
        if round_:
            some = fewer if model.discs.size else slice(None)
            state = _stepped(model, probes.take(some), sources, by_part[some], state)
        if fit_delay and round_ in (2, 4):
            delay = _fitted_delay(model, light, direct, state, _ghost_chance(probes, state.glare(by_part), state))
        glare = state.glare(model.glare_by_part(light.sources, sources, state.field))
        left = light.sources.light - glare
        direct = 0.25 * direct + 0.75 * np.where(left > 2 * state.error * glare, left, 0)

    progress("Measuring the error", (_ROUNDS + 1) / (_ROUNDS + 2))
    by_part = model.glare_by_part(probes, _arriving(light, direct, delay), state.field)
    state = _settled(model, probes, by_part, state)
    glare = state.glare(by_part)
    ghosts = round(_ghost_chance(probes, glare, state)[glare**2 > _GHOST_SIGMA**2 * probes.variance].sum())
    if ghosts < _LEAST_GHOSTS:
        raise _too_little_glare(ghosts)
    if state.error >= _MOST_ERROR:
        raise InputError(
            "no GSF of this kind explains the glare to within a factor of 1.5. Check the sensor's description and "
            "scan, and use captures whose bright returns do not clip"
        )
    gsf = replace(
        model.gsf(state.amounts, state.field),
        uncertainty=float(np.hypot(_STUDENT_SPREAD * state.error, _ERROR_ELSEWHERE * (start is None))),
        beam_spill=tuple(np.trim_zeros(state.spill.round(3), "b").tolist()) if model.spill_rows else None,
        serial=model.sensor.serial or (start.serial if start else ""),
        notes={"origin": _origin(captures, start, ghosts)} | (_ONE_VIEW if light.lens_ghost_views == 1 else {}),
        lens_ghost=light.lens_ghost,
    )
    if gsf.weights[0].size <= MOST_ZONES and not model.sensor.rows_per_group:
        gsf = with_own_pairs(gsf, captures)
    return replace(gsf, delay_shares=delay, delay_step_s=bin_width_s) if fit_delay else gsf


def _require_one_sensor(captures: Sequence[Capture], start: Gsf | None) -> None:
    if not captures:
        raise InputError("a fit to scenes needs at least one capture")
    outlines = []
    for capture in captures:
        sensor = capture.sensor
        if sensor.missing:
            raise InputError(f"the sensor of {capture.name} lacks {', '.join(sensor.missing)}; give or estimate them")
        outlines.append((sensor.shape[:2], sensor.bin_width_s, sensor.rows_per_group, sensor.group_offset_rows))
        if outlines[-1] != outlines[0]:
            raise InputError(f"{capture.name} and {captures[0].name} differ in their size, bin width or scan")
        if start:
            start.require_fit(sensor)
    if len(serials := {capture.sensor.serial for capture in captures} - {""}) > 1:
        raise InputError(f"the captures are from different units: serial numbers {', '.join(sorted(serials))}")


def _too_little_glare(ghosts: int) -> InputError:
    return InputError(
        f"there is too little glare to fit: {ghosts} echoes are clearly glare alone, and {_LEAST_GHOSTS} are needed. "
        "Capture a retroreflector well in front of its background"
    )


def _origin(captures: Sequence[Capture], start: Gsf | None, ghosts: int) -> str:
    simulated = "simulated " * any(capture.simulated for capture in captures)
    scenes = f"{ghosts} ghosts in {len(captures)} {simulated}capture{'s' * (len(captures) > 1)}"
    return f"{start.notes.get('origin', 'a given GSF')}; refined on {scenes}" if start else f"fitted to {scenes}"


def _first_state(model: SceneModel) -> _State:
    amounts = np.r_[np.ones(model.rings.shape[1]), np.zeros(model.halos.shape[1] + model.discs.shape[1])]
    return _State(amounts, _given_spill(model), Field())


def _given_spill(model: SceneModel) -> Floats:
    return np.asarray(np.r_[model.given_spill, np.zeros(model.spill_rows)][: model.spill_rows])


def _brightest(light: SceneLight) -> Floats:
    """For each source, the most light in its window."""
    most = np.zeros(light.windows)
    np.maximum.at(most, light.sources.window, light.sources.light)
    return np.asarray(most[light.sources.window])


def _delay_in_bins(gsf: Gsf | None, bin_width_s: float) -> Floats:
    if gsf is None or gsf.delay_shares is None:
        return np.ones(1)
    delays = np.arange(len(gsf.delay_shares)) * gsf.delay_step_s / bin_width_s
    return np.asarray(np.maximum(1 - abs(np.arange(int(delays[-1]) + 2)[:, None] - delays), 0) @ gsf.delay_shares)


def _arriving(light: SceneLight, direct: Floats, delay: Floats) -> SourcePixels:
    """The direct light whose glare, once delayed, falls within its window."""
    pixels, window = light.sources, light.window_bins
    lags = range(min(len(delay), window.start + 1))
    delayed = sum(delay[lag] * pixels.history[:, window.start - lag : window.stop - lag].sum(1) for lag in lags)
    return SourcePixels(pixels, direct * pixels.multiplicity * delayed / pixels.light, light.windows)


def _likelihoods(probes: Pixels, glare: Floats, state: _State) -> tuple[Floats, Floats]:
    """Of each probe's light as glare alone, and as glare and a surface of any brightness."""
    excess = (probes.light - glare) / np.sqrt(probes.variance + _model_variance(probes, glare, state))
    spread = np.sqrt(probes.variance + (state.error * probes.light) ** 2)
    alone = 0.38 * (1 + excess**2 / 6) ** -3.5 / spread
    with_surface = (special.expit(2 * excess) + 0.002) / (np.abs(probes.light - glare) + 2 * spread)
    with_surface /= np.clip(np.log1p(np.maximum(probes.ceiling - glare, 0) / (2 * spread)), 0.5, 6)
    share = np.take(state.ghost_shares, probes.outshone)
    return share * alone, (1 - share) * with_surface


def _model_variance(probes: Pixels, glare: Floats, state: _State) -> Floats:
    """The error is a factor: half the predicted light is as far off as twice that light."""
    return np.asarray(state.error**2 * glare * np.maximum(probes.light, glare / 4))


def _ghost_chance(probes: Pixels, glare: Floats, state: _State) -> Floats:
    alone, with_surface = _likelihoods(probes, glare, state)
    return np.asarray(alone / (alone + with_surface))


def _weights(probes: Pixels, glare: Floats, state: _State) -> tuple[Floats, _State]:
    """One expectation step: each probe's weight, and the mixture's share and scatter."""
    chance, misfit = _ghost_chance(probes, glare, state), np.square(probes.light - glare)
    variance = probes.variance + _model_variance(probes, glare, state)
    weight = chance * 7 / (6 + misfit / variance) / variance
    say = 1 - probes.variance / variance
    growth = ((say * weight * misfit).sum() + 1) / ((say * chance).sum() + 1)
    error = float(np.clip(state.error * np.sqrt(growth), _LEAST_ERROR, _MOST_ERROR))
    shares = (np.bincount(probes.outshone, chance, 2) + 1) / (np.bincount(probes.outshone, minlength=2) + 2)
    return weight, replace(state, error=error, ghost_shares=tuple(np.clip(shares, 0.02, 0.95)))


def _solve(columns: Floats, wanted: Floats, weight: Floats, prior: Floats, signed: int = 0) -> Floats:
    """Least squares with a (2, columns) prior of middles and spreads. Only the last `signed` may be negative."""
    weight = weight * min(_INDEPENDENT_PROBES / len(weight), 1)
    normal = (columns.T * weight) @ columns + np.diag(prior[1] ** -2)
    pull = (columns.T * weight) @ wanted + prior[0] / prior[1] ** 2
    count, scale = len(pull), 1 / np.sqrt(normal.diagonal() + 1e-100)
    root = np.linalg.cholesky(normal * scale * scale[:, None] + 1e-7 * np.eye(count))
    both_signs = np.hstack([root.T, -root.T[:, count - signed :]])
    solution = optimize.nnls(both_signs, np.linalg.solve(root, pull * scale), maxiter=100 * count)[0]
    solution[count - signed : count] -= solution[count:]
    return np.asarray(solution[:count] * scale)


def _amounts_prior(model: SceneModel) -> Floats:
    """The GSF that is refined is trusted until the probes say otherwise; of the other parts nothing is known."""
    middle = _first_state(model).amounts
    spread = max(_RING_SPREAD, float(np.median(model.start.uncertainty)) if model.start else 0)
    return np.array([middle, np.where(middle, spread, np.inf)])


def _settled(model: SceneModel, probes: Pixels, by_part: Floats, state: _State, *, first: bool = False) -> _State:
    """The amounts and the mixture, for a given spill and field."""
    columns, prior = np.r_[1, state.spill] @ by_part, _amounts_prior(model)
    if first:
        # Errors relative to each probe's own light leave those that hold a surface little say.
        weight: Floats = 1 / (probes.variance + (state.error * probes.light) ** 2)
        state = replace(state, amounts=_solve(columns, probes.light, weight, prior))
    for _ in range(6):
        weight, state = _weights(probes, np.maximum(columns @ state.amounts, 0), state)
        state = replace(state, amounts=_solve(columns, probes.light, weight, prior))
    return state


def _with_best_drift(model: SceneModel, probes: Pixels, sources: SourcePixels, state: _State) -> _State:
    """A sharp edge gives no slope to follow from afar, so the drift is first searched for."""

    def tried(drift: float) -> tuple[float, _State]:
        field = Field(drift, drift)
        by_part = model.glare_by_part(probes, sources, field)
        settled = _settled(model, probes, by_part, replace(state, field=field))
        evidence = np.log(np.add(*_likelihoods(probes, settled.glare(by_part), settled))).mean() * _INDEPENDENT_PROBES
        return evidence - 0.5 * (drift / _FIELD_SPREAD.drift_cols) ** 2, settled

    return max(map(tried, _DRIFTS_TRIED.tolist()), key=lambda trial: trial[0])[1]


def _stepped(model: SceneModel, probes: Pixels, sources: SourcePixels, by_part: Floats, state: _State) -> _State:
    """One Gauss-Newton step in the spill and the field, together with the amounts."""
    glare = state.glare(by_part)
    field = np.array(astuple(state.field) if model.discs.size else ())
    field_spread = np.array(astuple(_FIELD_SPREAD))[: len(field)]
    nudges = np.diag(field_spread / 10)
    slopes = [
        (state.glare(model.glare_by_part(probes, sources, Field(*field + nudge))) - glare) / nudge.sum()
        for nudge in nudges
    ]
    # The spill is solved for as its drops from each row to the next, which are never negative.
    by_row = (by_part @ state.amounts)[:, 1:]
    columns = np.column_stack([np.r_[1, state.spill] @ by_part, by_row.cumsum(1), *slopes])
    given_drops = -np.diff(_given_spill(model), append=0)
    spill_prior = [given_drops, np.full(model.spill_rows, _SPILL_SPREAD)]
    prior = np.hstack([_amounts_prior(model), spill_prior, [-field, field_spread]])
    weight = _weights(probes, glare, state)[0]
    solution = _solve(columns, probes.light + by_row @ state.spill, weight, prior, signed=len(field))
    amounts, drops, field_step = np.split(solution, np.cumsum([len(state.amounts), model.spill_rows]))
    spill = np.minimum(drops[::-1].cumsum()[::-1], 1)
    moved = field + np.clip(field_step, -field_spread / 2, field_spread / 2)
    return replace(state, amounts=amounts, spill=spill, field=Field(*moved.tolist()))


def _fitted_delay(model: SceneModel, light: SceneLight, direct: Floats, state: _State, chance: Floats) -> Floats:
    """The shares, a bin apart, that turn the sources' pulses into those of their ghosts."""
    ghosts, pixels = light.probes.take(chance > 0.5), light.sources
    share = direct * pixels.multiplicity / pixels.light
    bins = pixels.history.shape[1]
    prompt = np.column_stack(
        [
            state.glare(model.glare_by_part(ghosts, SourcePixels(pixels, share * in_bin, light.windows), state.field))
            for in_bin in pixels.history.T
        ]
    )
    lagged = np.array([np.pad(prompt, ((0, 0), (lag, 0)))[:, :bins] for lag in range(light.window_bins.start + 1)])
    noise = ghosts.variance[:, None] / (light.window_bins.stop - light.window_bins.start)
    # A surface behind the glare would pass for a late share, so errors are again relative to the light.
    weight = 1 / np.sqrt(noise + (0.1 * ghosts.history) ** 2 + (0.01 * ghosts.light[:, None]) ** 2)
    shares = optimize.nnls((lagged * weight).reshape(len(lagged), -1).T, (ghosts.history * weight).ravel())[0]
    shares = np.trim_zeros(np.where(shares > 0.005 * shares.sum(), shares, 0), "b")
    return np.asarray(shares / shares.sum()) if len(shares) else np.ones(1)
