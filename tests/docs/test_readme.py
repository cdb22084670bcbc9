import re
import shlex
from pathlib import Path

from ghostviewer.cli.main import main

ROOT = Path(__file__).parents[2]


def test_the_readmes_calibration_and_correction_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^ghostviewer (c.*)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE):
        words = shlex.split(line, comments=True)
        assert main([str(ROOT / word) if word.startswith("sample_captures") else word for word in words]) == 0
    assert Path("street.ply").stat().st_size > 100_000


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    linked = {}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
        linked[page.name] = {(page.parent / target).resolve() for target in targets}
    assert [path for paths in linked.values() for path in paths if not path.exists()] == []
    assert set(ROOT.resolve().glob("docs/*.md")) <= linked["README.md"]
