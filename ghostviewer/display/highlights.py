"""Recolouring a cloud to show what the user has picked."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Result
from ghostviewer.display.cloud import rim_of
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import Category
from ghostviewer.display.points import OPAQUE, Box, Cloud

REGION_COLOUR = "#ffffff"
OBJECT_COLOUR = "#ffffff"
_LIT_OPACITY = 200
_BOX_MARGIN = 0.01  # Of the object's range.

Tag = tuple[Floats, str, str]
"""A place in metres, words and a colour."""


def with_regions(cloud: Cloud, result: Result, regions: Iterable[Region]) -> tuple[Cloud, tuple[Tag, ...]]:
    """The cloud with each region's outline on whatever it falls on, and a tag for each."""
    colours, tags = cloud.colours.copy(), []
    for region in regions:
        mask = region.mask(*result.status.shape)
        outline = np.flatnonzero(rim_of(mask).take(cloud.pixels))
        if outline.size:
            colours[outline, :3] = rgb(REGION_COLOUR)
            colours[outline, 3] = np.maximum(colours[outline, 3], _LIT_OPACITY)
            ghosts = counts_of(result, mask).ghost_points
            words = f"{region.name}: {ghosts:,} ghost point{'s' * (ghosts != 1)}"
            tags.append((cloud.points_m[outline[cloud.points_m[outline, 1].argmin()]], words, REGION_COLOUR))
    return replace(cloud, colours=colours), tuple(tags)


def with_sources_lit(cloud: Cloud, result: Result, members: Integers, ghosts: Mask | None, colour: str) -> Cloud:
    """`members` are flat indices of the sources' echoes. Given their `ghosts`, those stand out and all else dims."""
    colours, echoes = cloud.colours.copy(), cloud.pixels * result.echo_verdict.shape[-1] + cloud.slots
    is_echo = cloud.slots >= 0
    if ghosts is not None:
        cast = ghosts.take(echoes, mode="clip") & is_echo
        colours[~cast, :3] = (colours[~cast, :3] >> 2) + 80
        colours[cast, 3] = np.maximum(colours[cast, 3], _LIT_OPACITY)
    colours[np.isin(echoes, members) & is_echo] = (*rgb(colour), OPAQUE)
    extras = (*cloud.scale.extras, Category(-1, "Glare source", colour))
    return replace(cloud, colours=colours, scale=cloud.scale.with_extras(extras))


def with_object_lit(cloud: Cloud, result: Result, echoes: Mask) -> tuple[Cloud, Box | None]:
    """The cloud with an object's (rows, cols, echoes) brought out of any veil or trace, and a box around them."""
    range_m = result.echo_range_m[echoes]
    range_m = np.where(np.isnan(range_m), result.echo_measured_range_m[echoes], range_m)
    if not range_m.size:
        return cloud, None
    colours, by_pixel = cloud.colours.copy(), echoes.reshape(result.status.size, -1)
    # A blinded point stands for its whole pixel.
    lit = np.where(cloud.slots >= 0, by_pixel[cloud.pixels, cloud.slots], by_pixel[cloud.pixels].any(1))
    lit &= cloud.pixels >= 0
    colours[lit, 3] = np.maximum(colours[lit, 3], _LIT_OPACITY)
    points_m = result.sensor.rays[np.nonzero(echoes)[:2]] * range_m[:, None]
    return replace(cloud, colours=colours), Box.around(points_m, _BOX_MARGIN * float(range_m.max()))
