"""Whether a capture can stand for the truth of another."""

import numpy as np

from ghostviewer.core.analysis.metrics import WRONG_M
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, take_echo

# Times the median surface's reflectivity. White is under 20 times black, and reflective sheeting over 50 times white.
_REFLECTIVE = 30.0
_MOST_REFLECTED_SHARE = 0.05  # Of the frame's light: a glint, or a corner that the cover missed, casts no ghosts.
_LEAST_SHARED = 0.75  # Of the twin's points. Glare leaves most surfaces an echo, and any two scenes share a floor.


def require_covered_twin(twin: Result, result: Result) -> None:
    """Raises InputError unless `twin` shows the scene of `result`, without reflectors. It needs pile-up undone."""
    assert twin.echo_flux is not None
    seen = twin.best_echo >= 0
    if not seen.any():
        raise InputError("it shows no surface")
    flux, range_m = take_echo(twin.echo_flux, twin.best_echo)[seen], twin.range_m[seen]
    reflectivity = flux * range_m**2
    reflective = reflectivity > _REFLECTIVE * np.median(reflectivity)
    if (share := flux[reflective].sum() / flux.sum()) > _MOST_REFLECTED_SHARE:
        pixels = f"{reflective.sum():,} of its pixels"
        raise InputError(f"{pixels} still show reflectors, which give {share * 100:.0f} % of its light. Cover them all")
    apart_m = np.fmin(
        *(abs(each[seen] - range_m[:, None]) for each in (result.echo_range_m, result.echo_measured_range_m))
    )
    if (shared := (apart_m <= WRONG_M).any(-1).mean()) < _LEAST_SHARED:
        raise InputError(f"it shows another scene: only {shared * 100:.0f} % of its points have an echo in this frame")
