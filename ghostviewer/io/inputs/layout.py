"""Which stored axis is which.

An order names each stored axis, as in "bins,rows,cols". A flattened axis joins names with *, the slowest first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, permutations
from math import prod

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import shape_text
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.stored import StoredArray

AXES = ("frames", "rows", "cols", "bins")
_SPELLINGS = {"frame": "frames", "row": "rows", "col": "cols", "columns": "cols", "time": "bins", "bin": "bins"}
_FLAT_ORDERS = ("rows*cols*bins", "bins*rows*cols", "cols*rows*bins", "bins*cols*rows")
_FEWEST_BINS = 8

Groups = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False)
class Layout:
    array: StoredArray
    groups: Groups
    """The names of each stored axis; none for an axis of length 1."""
    sizes: Mapping[str, int]
    doubt: ChoiceNeeded | None = None
    """Where this is only the likeliest order: the question that was not asked."""

    @property
    def order(self) -> str:
        return ",".join("*".join(group) for group in self.groups if group)

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.sizes["rows"], self.sizes["cols"], self.sizes["bins"]

    def read_frame(self, frame: int) -> Array:
        """(rows, cols, bins) values, as stored."""
        lengths = [prod(self.sizes[name] for name in group if name != "frames") for group in self.groups]
        index = tuple(
            slice(frame * length, (frame + 1) * length) if "frames" in group else slice(None)
            for group, length in zip(self.groups, lengths, strict=True)
        )
        names = [name for name in dict.fromkeys(chain(*self.groups, AXES)) if name != "frames"]
        values = self.array.read(index).reshape([self.sizes[name] for name in names])
        return values.transpose([names.index(name) for name in AXES[1:]])


def _parse(order: str) -> Groups:
    words = order.lower().replace(" ", "").replace("pixels", "rows*cols")
    groups = tuple(tuple(_SPELLINGS.get(name, name) for name in group.split("*")) for group in words.split(","))
    names = list(chain(*groups))
    if set(names) - set(AXES) or len(set(names)) < len(names) or any("frames" in group[1:] for group in groups):
        raise InputError(
            f"the axis order {order!r} must name each of {', '.join(AXES)} at most once, with frames first in a product"
        )
    return groups


def _fit(array: StoredArray, groups: Groups, known: Mapping[str, int]) -> Layout | None:
    """The layout that this order gives, if it settles every size and agrees with the known ones."""
    if len(groups) != len(array.shape):
        if len(groups) != len(array.long_axes):
            return None
        remaining = iter(groups)
        groups = tuple(() if size == 1 else next(remaining) for size in array.shape)
    sizes = dict.fromkeys(AXES, 1)
    for group, length in zip(groups, array.shape, strict=True):
        settled = prod(known[name] for name in group if name in known)
        free = [name for name in group if name not in known]
        if len(free) > 1 or length % settled or not length or (length != settled and not free):
            return None
        sizes |= {name: known.get(name, length // settled) for name in group}
    return Layout(array, groups, sizes) if all(sizes[name] == size for name, size in known.items()) else None


def _usual_orders(array: StoredArray, known: Mapping[str, int]) -> list[Groups]:
    if array.axes:
        return [_parse(array.axes)]
    if len(array.long_axes) == 1 and known.get("rows", 0) * known.get("cols", 0) != 1:
        return [_parse(f"{frames}{order}") for frames in ("", "frames*") for order in _FLAT_ORDERS]
    apart = tuple((name,) for name in ("rows", "cols") if known.get(name) != 1)
    pixels: list[Groups] = [apart]
    if len(apart) == 2 and "rows" in known and "cols" in known:
        # MATLAB flattens by columns, but a file in its format may as well have been flattened by NumPy.
        pixels += [(("rows", "cols"),), (("cols", "rows"),)][: 1 + array.from_matlab]
    sets = [(*frames, *spatial, ("bins",)) for spatial in pixels for frames in ((), (("frames",),))]
    orders = [order for groups in sets if len(groups) == len(array.long_axes) for order in permutations(groups)]
    return [order for order in orders if ("frames",) not in order[1:-1]]


def layouts_of(array: StoredArray, known: Mapping[str, int]) -> list[Layout]:
    """The ways to read an array as frames of the known sizes, the likeliest first."""
    found = [layout for groups in _usual_orders(array, known) if (layout := _fit(array, groups, known))]
    found = [layout for layout in found if layout.sizes["bins"] >= _FEWEST_BINS or "bins" in known]
    found = [layout for layout in found if layout.sizes["frames"] > 1 or "frames*" not in layout.order or array.axes]
    orders = {layout.groups for layout in found}

    def is_transposed_twin(layout: Layout) -> bool:
        # Where sizes cannot tell rows from columns, rows come first, as in every array language.
        swap: dict[tuple[str, ...], tuple[str, ...]] = {("rows",): ("cols",), ("cols",): ("rows",)}
        twin = tuple(swap.get(group, group) for group in layout.groups)
        return twin != layout.groups and twin in orders and twin.index(("rows",)) < twin.index(("cols",))

    kept = [layout for layout in found if not is_transposed_twin(layout)]
    return sorted(kept, key=lambda layout: (-layout.sizes["bins"], layout.sizes["frames"]))


def _looks_like_a_photograph(array: StoredArray) -> bool:
    return len(array.shape) == 3 and array.shape[2] in (3, 4) and min(array.shape[:2]) > 16


def _wanted(known: Mapping[str, int]) -> str:
    return f" of {' x '.join(str(known.get(name, '?')) for name in AXES[1:])}" if known else ""


def listing(arrays: Sequence[StoredArray], most: int = 12) -> str:
    more = f" and {len(arrays) - most} more" if len(arrays) > most else ""
    return ", ".join(map(str, arrays[:most])) + more or "no arrays"


def named(arrays: Sequence[StoredArray], variable: str) -> StoredArray:
    for array in arrays:
        if array.name == variable.removeprefix("/"):
            return array
    names = [array.name for array in arrays]
    raise ChoiceNeeded(f"it has no variable {variable!r}; it holds {listing(arrays)}", "variable", names)


def choose_array(arrays: Sequence[StoredArray], variable: str, known: Mapping[str, int]) -> StoredArray:
    """The one array that can be the capture."""
    if variable:
        return named(arrays, variable)
    if len(arrays) == 1:
        return arrays[0]
    cubes = [array for array in arrays if (len(array.long_axes) == 2 if array.is_cell else layouts_of(array, known))]
    cubes = [array for array in cubes if not _looks_like_a_photograph(array)] or cubes
    if len(cubes) == 1:
        return cubes[0]
    if cubes:
        message = f"more than one variable could be the histograms: {listing(cubes)}; choose with --variable"
    else:
        message = f"it holds no cube of histograms{_wanted(known)}, only {listing(arrays)}"
    raise ChoiceNeeded(message, "variable", [array.name for array in cubes])


def choose_layout(array: StoredArray, order: str, known: Mapping[str, int]) -> Layout:
    """The given order, or the only one that fits; or, with a doubt, a square frame along a much longer axis."""
    if order:
        groups = _parse(order)
        flat = tuple(chain(*groups))
        attempts = [groups, (flat,), (("frames", *flat),)] if "frames" not in flat else [groups, (flat,)]
        for attempt in attempts if len(array.long_axes) == 1 else [groups]:
            if "frames" not in attempt[0][1:] and (layout := _fit(array, attempt, known)):
                return layout
        hint = "" if len(known) == 3 else "; a flattened array also needs --shape"
        raise ChoiceNeeded(f"{array} cannot be read as {order} in frames{_wanted(known)}{hint}", "axes")
    layouts = layouts_of(array, known)
    if not layouts and len(known) < 3 and len(array.long_axes) < 3:
        raise ChoiceNeeded(f"{array} is no cube; if it is a flattened one, give --shape or --sensor", "shape")
    if not layouts:
        raise ChoiceNeeded(f"{array} is not a cube of histograms{_wanted(known)} in any axis order", "axes")
    if len(layouts) == 1:
        return layouts[0]
    choices = " or ".join(f"{layout.order} ({shape_text(layout.frame_shape)})" for layout in layouts)
    remedy = "choose with --axes" + ", or give --sensor" * (len(known) < 3)
    question = ChoiceNeeded(f"the axes of {array} could be {choices}; {remedy}", "axes", [e.order for e in layouts])
    rows, cols, bins = layouts[0].frame_shape
    if len(array.long_axes) == 3 and rows == cols and bins >= 2 * rows and "bins" not in known:
        return replace(layouts[0], doubt=question)
    raise question
