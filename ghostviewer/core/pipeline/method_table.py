"""The methods. Each is a module with `prepare(setup, settings)` and `find(job)`, imported when it is first used."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from ghostviewer.core.model.settings import Settings
    from ghostviewer.core.pipeline.findings import Findings
    from ghostviewer.core.pipeline.frame_job import FrameJob, Setup


class MethodModule(Protocol):
    def prepare(self, setup: "Setup", settings: "Settings") -> None: ...
    def find(self, job: "FrameJob") -> "Findings": ...


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    takes_echo_lists: bool = True
    needs_gsf: bool = True
    """Without a GSF it still gives ranges, but removes no ghosts."""
    learns: bool = False
    """Whether a frame tells it something of the later ones."""

    @property
    def module(self) -> MethodModule:
        return cast(MethodModule, import_module(f"ghostviewer.core.methods.{self.name}"))


METHODS = {
    method.name: method
    for method in (
        Method("raw", "Raw", "The brightest echo, uncorrected: what the sensor would report.", needs_gsf=False),
        Method(
            "photographic",
            "Photographic",
            "Removes glare from each time slice as from a photograph. Pile-up defeats it.",
            takes_echo_lists=False,
        ),
        Method("published", "Published", "Gump et al. 2026: undoes pile-up, predicts glare, keeps the surest echo."),
        Method(
            "joint", "Joint", "Solves for the glare-free light of all pixels together, and follows drift.", learns=True
        ),
    )
}
