import os
import subprocess
import sys
import time

import pytest

import ghostviewer as gv
from ghostviewer.io.atomic import atomic_write


@pytest.fixture
def old(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    return tmp_path / "a.txt"


def write_new(path, **how):
    with atomic_write(path, **how) as temporary:
        temporary.write_text("new")


def test_a_file_is_replaced_only_when_asked(old):
    with pytest.raises(gv.InputError, match="exists already"):
        write_new(old)
    assert old.read_text() == "old"
    old.chmod(0o600)
    write_new(old, overwrite=True)
    assert (old.read_text(), old.stat().st_mode & 0o777, list(old.parent.iterdir())) == ("new", 0o600, [old])


def test_an_input_is_never_replaced_under_any_name(old):
    (link := old.with_name("link.txt")).symlink_to(old)
    with pytest.raises(gv.InputError, match="is an input"):
        write_new(link, overwrite=True, inputs=[old])
    assert old.read_text() == "old"


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    def race():
        with atomic_write(tmp_path / "a") as temporary:
            temporary.write_text("ours")
            (tmp_path / "a").write_text("theirs")

    with pytest.raises(gv.InputError, match="exists already"):
        race()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


def test_a_kill_leaves_the_old_file_whole_and_the_next_write_there_tidies_up(old):
    script = (
        "import os, sys; from ghostviewer.io.atomic import atomic_write\n"
        "with atomic_write(sys.argv[1], overwrite=True) as t: t.write_text('ne'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == 9
    assert (old.read_text(), len(list(old.parent.iterdir()))) == ("old", 2)
    write_new(other := old.with_name("b.txt"))
    assert sorted(old.parent.iterdir()) == [old, other]


def test_a_part_that_may_still_be_written_is_left_alone(old):
    names = ".a.0123abcd-77-0123abcd.part.txt", ".b.0123abcd.part.txt", ".mine.part.txt"
    elsewhere, long_ago, unlike = (old.with_name(name) for name in names)
    for file, age_s in {elsewhere: 3600, long_ago: 10**6, unlike: 10**6}.items():
        file.touch()
        os.utime(file, (time.time() - age_s,) * 2)
    with atomic_write(old, overwrite=True) as temporary:
        temporary.touch()
        write_new(old.with_name("b.txt"))
        assert [file.exists() for file in (temporary, elsewhere, long_ago, unlike)] == [True, True, False, True]
