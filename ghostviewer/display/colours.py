"""Colour scales as plain lookup tables, for the window and for files alike."""

from functools import cache

import numpy as np

from ghostviewer.core.model.arrays import Array

# Evenly spaced samples of: viridis, magma and inferno (Smith, van der Walt and Firing), cividis (Nuñez, Anderton and
# Renslow), turbo (Mikhailov) and coolwarm (Moreland).
_ANCHORS = {
    "viridis": (
        "440154 48186a 472d7b 424086 3b528b 33638d 2c728e 26828e 21918c "
        "1fa088 28ae80 3fbc73 5ec962 84d44b addc30 d8e219 fde725"
    ),
    "magma": (
        "000004 0a0822 1d1147 36106b 51127c 6a1c81 832681 9c2e7f b73779 "
        "d0416f e75263 f56b5c fc8961 fea772 fec488 fde2a3 fcfdbf"
    ),
    "inferno": (
        "000004 0b0724 210c4a 3d0965 57106e 71196e 8a226a a32c61 bc3754 "
        "d24644 e45a31 f1731d f98e09 fcac11 f9cb35 f2ea69 fcffa4"
    ),
    "cividis": (
        "00224e 002e6a 1a386f 32436d 434e6c 535a6d 61656f 6f7073 7d7c78 "
        "8c8878 9b9476 aba072 bcae6c cdbb63 dec958 f0d846 fee838"
    ),
    "turbo": (
        "30123b 4040a2 466be3 4294ff 28bceb 18ddc2 32f298 6dfe62 a4fc3c "
        "cdec34 eecf3a fdac34 fb7e21 eb500e d02f05 a91601 7a0403"
    ),
    "coolwarm": (
        "3b4cc0 4e68d8 6282ea 779af7 8db0fe a3c2fe b9d0f9 ccd9ed dddcdc "
        "ecd3c5 f5c4ac f7b093 f4987a eb7d62 dd5f4b ca3b37 b40426"
    ),
    "grey": "000000 ffffff",
}
COLOUR_MAPS = tuple(_ANCHORS)


def rgb(colour: str) -> tuple[int, ...]:
    """Red, green and blue from 0 to 255 of a colour written as #rrggbb."""
    return tuple(bytes.fromhex(colour.removeprefix("#")))


@cache
def lookup_table(colour_map: str) -> Array:
    """(256, 3) uint8 colours, from the lowest value to the highest."""
    anchors = np.array([rgb(colour) for colour in _ANCHORS[colour_map].split()])
    positions = np.linspace(0, len(anchors) - 1, 256)
    channels = [np.interp(positions, np.arange(len(anchors)), channel) for channel in anchors.T]
    return np.stack(channels, -1).round().astype(np.uint8)
