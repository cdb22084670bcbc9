import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ghostviewer as gv
from ghostviewer.io.inputs import text_table, whole_numbers
from ghostviewer.io.inputs.text_table import read_table
from ghostviewer.io.inputs.whole_numbers import parse_whole_numbers


@pytest.fixture(params=["general", "fast"])
def table_of(request, tmp_path, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(text_table, "parse_whole_numbers", lambda *_: None)

    def read(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "a.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1 20 3\n4 5 6000",
        "1 20 3 \r\n4 5 6000 \r\n",
        "\ufeff1,20,3\n\n4,5,6000\n\n",
        "1;20;3;\n;;;\n4;5;6000;\n",
        "1\t20\t3\r4\t5\t6000\r",
        "  1   20  3\n  4    5  6000\n",
        "1, 20, 3\n4, 5, 6000\n",
        '"1","20","3"\n"4","5","6000"\n',
        "Messung vom 3. Mai, draußen\n\na;b;c\n1,0;20,0;3,0\n4,0;5,0;6000,0\n",
        "# made by savetxt\n1.0e+00 2.0e+01 3.0e+00\n# halfway\n4.0e+00 5.0e+00 6.0e+03\n",
        "a,b,c,note\nm,m,m\n1,20,3\n4,5,6000,checked\n",
        ",1,20,3\n,4,5,6000\n",
        "Run 12 2024\n1 20 3\n4 5 6000\n",
        "sep=;\n1;20;3\n4;5;6000\n",
        "2024\na,b,c\n1,20,3\n4,5,6000\n",
    ],
)
def test_text_as_people_save_it(text, table_of):
    assert table_of(text).values.tolist() == [[1, 20, 3], [4, 5, 6000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n\n4 5\n", "line 3 has 2 values"),
        ("1,2,3\n4,,6\n", "line 2, value 2"),
        ("1;2;3\n4;5;6.000\n", "line 2: in '6.000'"),
        ('1,2,3\n4,5,"6,000"\n', "thousands"),
        ("1,2,3\n4,x,6\n", "'x' is not a number"),
        ("n/a,2,3\n4,5,6\n", "line 1, value 1"),
        ("only words\n", "no table"),
    ],
)
def test_faults_are_located(text, cause, table_of):
    with pytest.raises(gv.InputError, match=cause):
        table_of(text)


def test_the_fast_parser_takes_plain_tables_and_declines_the_rest():
    assert parse_whole_numbers(b"1 4294967295 \r\n\n3 4", 0, " ", 2).tolist() == [[1, 2**32 - 1], [3, 4]]
    for data in (b"1,4294967296", b"1,-2", b"1,2.5", b"1,,2", b"1 2", b"1,2,3"):
        assert parse_whole_numbers(data, 0, ",", 2) is None


@pytest.mark.parametrize("index", [False, True])
def test_a_data_frames_numbered_header_and_index_are_not_counts(index, tmp_path, sensor, cube):
    lines = [[""] * index + list(range(40)), *([i] * index + h for i, h in enumerate(cube.reshape(-1, 40).tolist()))]
    (tmp_path / "a.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    np.testing.assert_array_equal(gv.load_capture(tmp_path / "a.csv", sensor=sensor).frame(0), cube)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n3,4\n", "utf-16")
    with pytest.raises(gv.InputError, match="not UTF-8"):
        gv.load_capture(tmp_path / "a.csv")


def test_named_bins_are_taken_in_their_own_order_and_other_columns_are_not(tmp_path):
    (tmp_path / "a.csv").write_text("b10,b2,row,temperature,b1,col,b0\n4,3,0,21,2,0,1\n8,7,0,22,6,1,5\n")
    assert gv.load_capture(tmp_path / "a.csv", shape="1x2x4").frame(0).tolist() == [[[1, 2, 3, 4], [5, 6, 7, 8]]]


@settings(derandomize=True, database=None, deadline=None)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    separator=st.sampled_from([" ", "  ", ",", ", ", ";", "\t"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_the_fast_parser_reads_any_counts_across_its_blocks(seed, shape, separator, end):
    values = (2 ** np.random.default_rng(seed).uniform(-4, 32, shape)).astype(np.uint32).tolist()
    text = end.join(separator.join(map(str, line)) for line in values)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(whole_numbers, "_BLOCK_BYTES", 50)
        assert parse_whole_numbers(text.encode(), 0, separator[0], shape[1]).tolist() == values


def test_an_empty_column_amid_the_bins_is_refused(tmp_path):
    (tmp_path / "cube.csv").write_text("5,3,,9,1\n4,8,,2,7\n")
    with pytest.raises(gv.InputError, match="column 3 is empty"):
        read_table(tmp_path / "cube.csv")
