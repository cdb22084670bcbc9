"""The rules that keep the tree easy to find one's way in."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MOST_FILES = 20


def test_no_folder_is_crowded():
    paths = [path for top in ("ghostviewer", "tests") for path in (ROOT / top).rglob("*")]
    files = Counter(path.parent for path in paths if path.is_file() and "__pycache__" not in path.parts)
    assert files[ROOT / "ghostviewer"]
    assert {folder: count for folder, count in files.items() if count > MOST_FILES} == {}


def test_no_two_classes_share_a_name():
    modules = [ast.parse(path.read_bytes()) for path in (ROOT / "ghostviewer").rglob("*.py")]
    names = Counter(node.name for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    assert not {name for name, count in names.items() if count > 1}
