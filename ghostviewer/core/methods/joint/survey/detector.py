"""The detector as a frame shows it. The sensor's description stands unless the frame contradicts it."""

from dataclasses import dataclass

from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Timing


@dataclass(frozen=True)
class Trail:
    """What follows every echo. Both parts die away exponentially."""

    afterpulse_share: float = 0.0
    """Spurious detections for each detection, from the moment that its SPAD wakes."""
    afterpulse_decay_bins: float = 4.0
    afterpulse_doubt: float = 0.01
    """The share that the fit may have missed. Few SPADs have more than this."""
    tail_share: float = 0.0
    """Light beyond the described pulse, over the light in it: carriers that diffuse before they fire a SPAD."""
    tail_decay_bins: float = 16.0


@dataclass(frozen=True)
class DetectorFit:
    timing: Timing
    """With the trials, dead time and count limit that were found. Its pulse is still to be widened by `stretch`."""
    stretch: float = 1.0
    trail: Trail = Trail()
    saturation_seen: bool = False
    """Whether echoes that fire every SPAD have confirmed or corrected the timing."""
    response_seen: bool = False
    """Whether there were echoes enough to measure `stretch` and `trail`."""

    @property
    def pulse(self) -> Pulse:
        """As wide as it was found to be."""
        pulse = self.timing.pulse
        return pulse if self.stretch == 1 else Pulse(pulse.samples, pulse.step_s * self.stretch)
