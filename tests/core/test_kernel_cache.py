import shutil
from pathlib import Path

import pytest

import ghostviewer
from ghostviewer.core.kernels.jit import sources_digest


@pytest.mark.parametrize(
    ("changed", "stale"),
    [
        ("core/model/result.py", True),
        ("core/kernels/template.py", True),
        ("core/kernels/jit.py", True),
        ("io/atomic.py", False),
    ],
)
def test_kernels_are_compiled_anew_when_anything_that_they_import_changes(tmp_path, changed, stale):
    package = tmp_path / "ghostviewer"
    shutil.copytree(Path(ghostviewer.__file__).parent, package, ignore=shutil.ignore_patterns("data", "__pycache__"))
    kernels = package / "core/pipeline/findings.py"
    before = sources_digest(kernels, tmp_path)
    with (package / changed).open("a") as file:
        file.write("PAD = 1\n")
    assert (sources_digest(kernels, tmp_path) != before) == stale
