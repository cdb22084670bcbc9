import re
import subprocess
import sys
from pathlib import Path

import ghostviewer as gv

ROOT = Path(__file__).parents[2]


def test_a_type_checker_knows_every_public_name_and_no_other(tmp_path):
    program = ["import ghostviewer as gv", "gv.no_such_name()", *(f"reveal_type(gv.{name})" for name in gv.__all__)]
    (tmp_path / "user.py").write_text("\n".join(program))
    # In the project's folder, so that it shares the cache of the project's own check.
    checked = subprocess.run([sys.executable, "-m", "mypy", tmp_path / "user.py"], cwd=ROOT, capture_output=True)
    lines = [line for line in checked.stdout.decode().splitlines() if "user.py:" in line]
    assert [line.split(": ", 1)[1] for line in lines if ": error: " in line] == [
        'error: Module has no attribute "no_such_name"  [attr-defined]'
    ]
    revealed = re.findall(r'Revealed type is "(.*)"', "\n".join(lines))
    assert (len(revealed), "Any" in revealed) == (len(gv.__all__), False)


def test_importing_the_package_loads_no_heavy_library():
    program = "import sys, ghostviewer; print(*{'numba', 'numpy', 'h5py', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).split() == []
