"""Whether a GSF is fit to use. What a fit finds against itself goes into the GSF's notes, and so into its file."""

from collections.abc import Mapping

import numpy as np

from ghostviewer.core.model.gsf import Gsf

CONTINUATION_ERROR = 0.6
"""Of the glare that is continued into a wide core. What is wrongly taken for glare there is missing from its light."""
_FAULT, _DOUBT = "fault: ", "doubt: "


def remark(topic: str, text: str, *, fault: bool = False) -> dict[str, str]:
    """A note. A fault makes the GSF unfit to use; with a doubt it may be right."""
    return {(_FAULT if fault else _DOUBT) + topic: text}


def faults_of(gsf: Gsf) -> list[str]:
    """Why a GSF is not fit to use; empty if it is."""
    return _texts(gsf.notes, _FAULT)


def doubts_of(gsf: Gsf) -> list[str]:
    """What may be wrong with a GSF that can be used."""
    return _texts(gsf.notes, _DOUBT)


def has_remark(gsf: Gsf, topic: str) -> bool:
    return _FAULT + topic in gsf.notes or _DOUBT + topic in gsf.notes


def outscatter_error(gsf: Gsf, row: int, col: int) -> float:
    """The standard error of the outscatter at a pixel. What a wide core hides is missing from it in full."""
    glare, (rows, cols) = gsf.spread_from(row, col), gsf.shape
    hidden = glare[np.hypot(*np.ogrid[-row : rows - row, -col : cols - col]) <= gsf.core_px].sum()
    total = 1 + glare.sum()
    return float(np.hypot(np.median(gsf.uncertainty) * glare.sum() / total**2, CONTINUATION_ERROR * hidden / total))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _texts(notes: Mapping[str, str], prefix: str) -> list[str]:
    return [text for name, text in notes.items() if name.startswith(prefix)]
