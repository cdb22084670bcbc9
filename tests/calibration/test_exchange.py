import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ghostviewer.calibration.exchange import firmware_table, gsf_from_map
from ghostviewer.io.gsf_file import load_gsf, save_gsf
from tests.calibration.checks import far_error, smooth_gsf

GSF = smooth_gsf(32, 40)
SENSOR = "--set rows=32 --set cols=40 --set fx=200 --set fy=200 --set cx=19.5 --set cy=15.5"


def test_a_tables_error_is_what_it_leaves_out_and_what_varies_over_the_field(rig):
    whole, cut = firmware_table(GSF, "kernel", 39), firmware_table(GSF, "kernel", 5)
    assert (whole.error, whole.left_out) == pytest.approx((0, 0), abs=1e-6)
    spreads = {(row, col): GSF.spread_from(row, col) for row in (4, 16, 27) for col in (6, 20, 34)}
    near = sum(spread[max(row - 5, 0) : row + 6, col - 5 : col + 6].sum() for (row, col), spread in spreads.items())
    assert [cut.error, cut.left_out] == pytest.approx([1 - near / np.sum([*spreads.values()])] * 2, abs=1e-4)
    varying = firmware_table(rig.gsf, "kernel", 63)
    assert (varying.left_out, varying.error > 0.05) == (0, True)


def test_csv_holds_the_glare(calibrate):
    save_gsf(GSF, "a.h5")
    assert "leaves out" in calibrate("--export a.h5 --radius 12 -o radial.csv")[1]
    calibrate("--export a.h5 --form kernel --radius 3 -o kernel.csv")
    radial, spread = np.loadtxt("radial.csv", delimiter=",", skiprows=4), GSF.spread_from(16, 20)
    np.testing.assert_allclose(radial[5:, 1], spread[16, 25:33], rtol=0.07)
    np.testing.assert_allclose(np.loadtxt("kernel.csv", delimiter=","), spread[13:20, 17:24], rtol=1e-5)


def test_the_headers_compile_whatever_the_serial_number(calibrate):
    save_gsf(replace(GSF, serial="*/ #error ü\n\\"), "a.h5")
    for form in ("radial", "kernel"):
        assert calibrate(f"--export a.h5 --form {form} --radius 3 -o {form}.h")[0] == 0
    assert len(re.findall(r"e[-+]\d+f", Path("kernel.h").read_text())) == 49
    if not (compiler := shutil.which("cc")):
        pytest.skip("there is no C compiler")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "radial.h"\n#include "kernel.h"\n'
        'int main(void) { printf("%g %g", gsf_kernel[3][5], gsf_radial[0]); return 0; }\n'
    )
    subprocess.run([compiler, "-std=c99", "-pedantic", "-Wall", "-Werror", "main.c", "-o", "main"], check=True)
    printed = subprocess.run(["./main"], capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([GSF.spread_from(16, 20)[16, 22], 0], rel=1e-4)


@pytest.mark.parametrize("oversampling", [1, 3, 4])
def test_a_ray_traced_map_is_gathered_into_pixels_about_its_source(oversampling):
    pixels = GSF.kernels[0].astype(float) * np.linspace(0.5, 1.5, 79)
    true = replace(GSF, kernels=pixels[None].copy())
    pixels[31, 39] = 1
    traced = np.pad(np.kron(pixels, np.full((oversampling,) * 2, 7e3)), ((2, 9), (5, 0)))
    np.testing.assert_allclose(gsf_from_map(traced, 32, 40, oversampling=oversampling).kernels, true.kernels, rtol=1e-4)


@pytest.mark.parametrize("unit", ["per-pixel", "db", "per-sr"])
def test_a_table_of_scatter_against_angle(calibrate, unit):
    angle, glare = np.arctan(np.arange(1, 40) / 200), GSF.kernels[0, 31, 40:]
    values = {"per-pixel": glare, "db": 10 * np.log10(glare), "per-sr": glare * 200**2 / np.cos(angle) ** 3}[unit]
    np.savetxt("scatter.csv", np.c_[np.degrees(angle), values], delimiter=",", header="angle,scatter", comments="")
    assert "--scatter-unit" in calibrate(f"--from-design scatter.csv {SENSOR} -o a.h5")[1]
    assert calibrate(f"--from-design scatter.csv --scatter-unit {unit} {SENSOR} -o a.h5")[0] == 0
    assert far_error(load_gsf("a.h5"), GSF) < 0.02


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--export a.h5 -o out.txt", "must end in .csv or .h"),
        ("--export a.h5 --radius 0 -o out.h", "radius must be from 1"),
        ("--from-design map.npy -o out.h5", "--sensor"),
        (f"--from-design map.npy {SENSOR} --oversampling 0 -o out.h5", "oversampling must be 1 or more"),
        (f"--from-design db.npy {SENSOR} -o out.h5", "db.npy: a ray-traced map must be one image of linear values"),
    ],
)
def test_refusals(calibrate, line, cause):
    save_gsf(GSF, "a.h5")
    np.save("map.npy", np.eye(9))
    np.save("db.npy", -np.eye(9))
    status, text = calibrate(line)
    assert (status, cause in text, list(Path().glob("out*"))) == (1, True, [])
