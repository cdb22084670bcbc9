"""Which flashlight frames are lit, which are dark, and which darks belong to each lit one."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from ghostviewer.calibration.spots.finding import Flag, SpotEdit
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.spots import Spots


class Role(StrEnum):
    LIT = "lit"
    DARK = "dark"
    BLOCKED = "blocked"
    """The lamp is on and its direct path is blocked. As a dark, it also takes out the light that the room returns."""
    SUBTRACTED = "subtracted"
    """Lit, with its dark taken out already."""
    UNUSED = "unused"

    @property
    def is_dark(self) -> bool:
        return self in (Role.DARK, Role.BLOCKED)


_WORDS = {
    Role.SUBTRACTED: "diff|sub|subtracted|darksub",
    Role.BLOCKED: "block|blocked|occluded|shaded|shadow",
    Role.DARK: "darks?|darkframe|bg|bkg|background|(lamp|light|led|torch|flashlight|source)?off|no(lamp|light)|unlit",
}
_LATER_WORDS = {"after", "post"}
_LEAST_PEAK_SPREADS = 30
_LEAST_LIT_SHARE = 0.1
"""Of the tallest peak. Past a blocked path some direct light may leak."""


@dataclass(frozen=True, eq=False)
class SpotFrame:
    """One image, with what the user says of it. None leaves a choice to the program."""

    name: str
    image: Floats
    role: Role | None = None
    darks: tuple[str, ...] | None = None
    edit: SpotEdit = field(default_factory=SpotEdit)
    exposure_s: float | None = None
    count_limit: float | None = None
    simulated: bool = False
    serial: str = ""
    flags: Mapping[Flag, str] = field(default_factory=dict)
    """What its cube showed before it was summed."""

    def within(self, folder: str) -> "SpotFrame":
        darks = self.darks and tuple(f"{folder}/{name}" for name in self.darks)
        return replace(self, name=f"{folder}/{self.name}", darks=darks)


@dataclass(frozen=True, eq=False)
class Pairing:
    frames: tuple[SpotFrame, ...]
    roles: Mapping[str, Role]
    darks: Mapping[str, tuple[str, ...]]
    """For each frame that holds a spot, in order, the names of its darks."""

    @cached_property
    def lit(self) -> list[SpotFrame]:
        return [frame for frame in self.frames if frame.name in self.darks]

    @property
    def edits(self) -> dict[int, SpotEdit]:
        return {index: frame.edit for index, frame in enumerate(self.lit)}

    @property
    def blocked(self) -> bool:
        """Whether the room's light is taken out of every spot."""
        return all(names and all(self.roles[name] is Role.BLOCKED for name in names) for names in self.darks.values())

    def spots(self) -> Spots:
        """The lit frames, each with the mean of its earlier darks and that of its later ones."""
        images = {frame.name: frame.image for frame in self.frames}
        lit = np.array([frame.image for frame in self.lit])
        dark = np.zeros((len(lit), 2, *lit.shape[1:]), lit.dtype)
        for pair, names in zip(dark, self.darks.values(), strict=True):
            halves = names[: (len(names) + 1) // 2], names[len(names) // 2 :]
            pair[:] = [np.mean([images[name] for name in half], axis=0) for half in halves] if names else 0
        exposures = [frame.exposure_s for frame in self.lit]
        return Spots(
            lit,
            dark if any(self.darks.values()) else None,
            None if None in exposures else np.array(exposures),
            min((frame.count_limit for frame in self.lit if frame.count_limit), default=None),
            simulated=any(frame.simulated for frame in self.lit),
        )


def frames_of(spots: Spots, name: str) -> list[SpotFrame]:
    """A spot file's frames, paired as the file pairs them."""
    frames = []
    for index, lit in enumerate(spots.lit.astype(np.float32)):
        darks = [] if spots.dark is None else spots.dark[index].astype(np.float32)
        own = [SpotFrame(f"{name} #{index + 1} dark {at + 1}", dark, Role.DARK) for at, dark in enumerate(darks)]
        spot = SpotFrame(
            f"{name} #{index + 1}",
            lit,
            Role.LIT if own else Role.SUBTRACTED,
            tuple(dark.name for dark in own),
            exposure_s=None if spots.exposure_s is None else float(spots.exposure_s[index]),
            count_limit=spots.count_limit,
            simulated=spots.simulated,
        )
        frames += [spot, *own]
    return frames


def pair_frames(frames: Sequence[SpotFrame]) -> Pairing:
    """Tell roles by name, or else by content. Pair by the numbers in the names, or else with the nearest darks."""
    roles = _roles(frames)
    darks = [frame.name for frame in frames if roles[frame.name].is_dark]
    claimed = {name for frame in frames for name in frame.darks or () if frame.role is not None}
    free = [name for name in darks if name not in claimed] or darks
    free.sort(key=lambda name: bool(_words(name) & _LATER_WORDS))
    open_lit = [frame.name for frame in frames if roles[frame.name] is Role.LIT and frame.darks is None]
    guessed: dict[str, tuple[str, ...]] = {}
    for folder in set(map(_folder, open_lit)):
        lit, beside = ([name for name in names if _folder(name) == folder] for names in (open_lit, free))
        offered = [name for name in beside or free if roles[name] is Role.BLOCKED] or beside or free
        guessed |= _by_number(lit, offered) or _by_order([frame.name for frame in frames], lit, offered)
    paired: dict[str, tuple[str, ...]] = {}
    for frame in frames:
        if roles[frame.name] is Role.SUBTRACTED:
            paired[frame.name] = ()
        elif roles[frame.name] is Role.LIT:
            paired[frame.name] = guessed.get(frame.name) or tuple(name for name in frame.darks or () if name in darks)
    return Pairing(tuple(frames), roles, paired)


def _roles(frames: Sequence[SpotFrame]) -> dict[str, Role]:
    """Names are hints. What frames hold overrules them, taken together where names differ only in their numbers."""
    roles = {frame.name: frame.role for frame in frames if frame.role}
    if len(roles) == len(frames):
        return roles
    hints = {frame.name: role_by_name(frame.name) for frame in frames if frame.role is None}
    # Hot pixels are in every frame, so the darkest value of each pixel takes them out.
    floor = np.min([frame.image for frame in frames], axis=0) * (len(frames) > 1)
    peaks = {frame.name: _peak(frame.image, floor) for frame in frames if frame.role is None}
    tallest = max(float((frame.image - floor).max()) for frame in frames)
    alike = defaultdict(list)
    for name in hints:
        alike[re.sub(r"\d+", "", name)].append(name)
    named_darks = any(hint and hint.is_dark for hint in hints.values())
    for names in alike.values():
        hint, heights = hints[names[0]], np.array([peaks[name] for name in names])
        if hint is Role.SUBTRACTED or (hint and not np.median(heights) > _LEAST_LIT_SHARE * tallest):
            roles |= dict.fromkeys(names, hint)
        elif np.mean(heights > 0) > 2 / 3 or (named_darks and (heights.any() or not any(peaks.values()))):
            roles |= dict.fromkeys(names, Role.LIT)
        else:
            roles |= {name: Role.LIT if peaks[name] else Role.DARK for name in names}
    return {frame.name: roles[frame.name] for frame in frames}


def role_by_name(name: str) -> Role | None:
    """The file's own name counts before its folders'."""
    for part in reversed(name.split("/")):
        for role, pattern in _WORDS.items():
            if any(re.fullmatch(pattern, word) for word in _words(part)):
                return role
    return None


def _peak(image: Floats, floor: Floats) -> float:
    """The height of a clear peak; 0 without one."""
    excess, sample = image - floor, slice(None, None, 1 + image.size // 5000)
    excess -= np.median(excess.flat[sample])
    # With few counts most pixels are alike, and their spread says nothing.
    spread = max(1.5 * float(np.median(np.abs(excess.flat[sample]))), float(not (image.flat[sample] % 1).any()))
    # In a frame of a few zones, the spread is the spot's own glare.
    spreads = min(_LEAST_PEAK_SPREADS, max(image.size / 2, 8))
    return float(excess[excess > spreads * spread + 2 * np.abs(floor)].max(initial=0))


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _numbers(name: str) -> tuple[int, ...]:
    stem = re.sub(r"\.\w+( #\d+)?$", r"\1", name.rpartition("/")[2])
    return tuple(map(int, re.findall(r"\d+", stem)))


def _by_number(lit: Sequence[str], darks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each lit frame with the darks whose numbers start, or else end, as its own do; nothing unless most have some."""
    numbers = {name: _numbers(name) for name in (*lit, *darks)}
    for step in (1, -1):

        def alike(first: str, second: str, step: int = step) -> bool:
            pairs = list(zip(numbers[first][::step], numbers[second][::step], strict=False))
            return bool(pairs) and all(one == other for one, other in pairs)

        paired = {name: tuple(dark for dark in darks if alike(name, dark)) for name in lit}
        if 2 * sum(map(bool, paired.values())) > len(lit):
            lacking = [name for name in lit if not paired[name]]
            return paired | _by_order([*lit, *darks], lacking, darks)
    return {}


def _by_order(names: Sequence[str], lit: Sequence[str], darks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each lit frame with the dark before it and the dark after it, in the order of their numbers."""
    place = {name: index for index, name in enumerate(sorted(names, key=_numbers))}
    in_order = sorted(darks, key=place.__getitem__)
    return {
        name: (
            *[dark for dark in in_order if place[dark] < place[name]][-1:],
            *[dark for dark in in_order if place[dark] > place[name]][:1],
        )
        for name in lit
    }
