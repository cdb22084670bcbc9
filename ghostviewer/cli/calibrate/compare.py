"""ghostviewer calibrate --compare"""

import argparse

from ghostviewer.calibration.comparison import (
    RATIO_LAYER,
    ratio_image,
    ratio_levels,
    require_same_size,
    rings,
    spread_of,
)
from ghostviewer.cli.calibrate.output import require_output
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_file import load_gsf
from ghostviewer.workflows.calibrating.steps import as_stored


def compare(args: argparse.Namespace) -> None:
    if len(args.inputs) != 2:
        raise InputError("--compare takes two GSF files")
    if args.output:
        require_output(args, args.inputs, ".png")
    gsfs = [as_stored(load_gsf(path)) for path in args.inputs]
    with about(" and ".join(map(str, args.inputs))):
        require_same_size(*gsfs)
        row, col = args.at or (side // 2 for side in gsfs[0].shape)
        first, second = (spread_of(gsf, row, col) for gsf in gsfs)
    if len({gsf.serial for gsf in gsfs} - {""}) > 1:
        note(f"they are for different units, {gsfs[0].serial} and {gsfs[1].serial}")
    say(f"Glare of a source at row {row}, column {col}, over the light in its own pixel:")
    table = [("Distance (px)", *(path.name for path in args.inputs), "Ratio")]
    for ring in rings(first, second):
        ratio = f"{ring.first / ring.second:.3f}" if ring.second > 0 else "-"
        table.append((f"{ring.from_px} to {ring.to_px}", f"{ring.first:.4g}", f"{ring.second:.4g}", ratio))
    say_table([*table, ("Outscatter", *(f"{gsf.outscatter_ratio(row, col):.1%}" for gsf in gsfs), "")])
    if args.output:
        from PIL import Image

        ratio_map = ratio_image(first, second)
        low, high = ratio_levels(ratio_map)
        with atomic_write(args.output, overwrite=args.overwrite, inputs=args.inputs) as temporary:
            Image.fromarray(RATIO_LAYER.colours(ratio_map, (low, high))).save(temporary, "PNG")
        say(f"Wrote {args.output}: the ratio, from {low:.3g} (blue) to {high:.3g} (red)")
