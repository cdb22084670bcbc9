import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ghostviewer as gv
from ghostviewer.io.inputs import text_table, whole_numbers
from ghostviewer.io.inputs.text_table import read_table
from ghostviewer.io.inputs.whole_numbers import parse_whole_numbers


@pytest.fixture(params=["general", "fast"])
def numbers_of(request, tmp_path, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(text_table, "parse_whole_numbers", lambda *_: None)

    def read(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        table = read_table(tmp_path / "a.csv")
        return table.numbers(table.between_notes(list(range(table.values.shape[1])))).tolist()

    return read


@pytest.fixture
def opened(tmp_path):
    def load(*lines, **choices):
        (tmp_path / "a.csv").write_text("\n".join(lines), "utf-8")
        return gv.load_capture(tmp_path / "a.csv", **choices)

    return load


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
def test_text_as_people_save_it(text, numbers_of):
    assert numbers_of(text) == [[1, 20, 3], [4, 5, 6000]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_excels_encodings(encoding, numbers_of, tmp_path):
    assert numbers_of("Größe in µs\r\n1\t20\t3\r\n4\t5\t6\u00a0000\r\n", encoding) == [[1, 20, 3], [4, 5, 6000]]
    (tmp_path / "a.toml").write_text('preset = "ads6311"\nname = "Prüfstand"\ndead_time_s = "0,011µs"', encoding)
    sensor = gv.load_sensor(tmp_path / "a.toml")
    assert (sensor.name, sensor.dead_time_s) == ("Prüfstand", 11e-9)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0,25\n-0,05\n0\n10,5\n", [[0.25], [-0.05], [0], [10.5]]),
        ("offset\n0,25\n0,125\n", [[0.25], [0.125]]),
        ("0,25 1,5\n2 -0,5\n", [[0.25, 1.5], [2, -0.5]]),
        ("0,25\n1,5\n", [[0, 25], [1, 5]]),
        ("a,b\n3,25\n1,5\n", [[3, 25], [1, 5]]),
        ("1 2.5 3\n4 4294967296 -6\n", [[1, 2.5, 3], [4, 2**32, -6]]),
        ("\uff14.\uff15,1,2\n4,5,6\n", [[4.5, 1, 2], [4, 5, 6]]),
        ("1;2 523;3\n4;1'002'523;6\n", [[1, 2523, 3], [4, 1002523, 6]]),
    ],
)
def test_decimal_commas_and_groups_of_digits(text, values, numbers_of):
    assert numbers_of(text) == values


@pytest.mark.parametrize(
    ("text", "seconds"), [("11,5ns", 11.5e-9), ("1.1e1ns", 11e-9), ("1,15E-8", 11.5e-9), ("+11 ns", 11e-9)]
)
def test_times_as_people_type_them(text, seconds, opened):
    assert opened("1,2,3", shape="1x1x3", fields={"dead_time_s": text}).sensor.dead_time_s == seconds
    with pytest.raises(gv.InputError, match="must be a number, not '11,500ps'"):
        opened("1,2,3", shape="1x1x3", fields={"dead_time_s": "11,500ps"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n\n4 5\n", "line 3 has 2 values"),
        ("1,2,3\n4,,6\n", "line 2, value 2"),
        ("1;2;3\n4;5;6.000\n", "line 2: in '6.000'"),
        ('1,2,3\n4,5,"6,000"\n', "thousands"),
        ("1,2,3\n4,x,6\n", "'x' is not a number"),
        ("n/a,2,3\n4,5,6\n", "line 1, value 1"),
        ("5,3,,9,1\n4,8,,2,7\n", "column 3 is empty"),
        ("5,3,-,9,1\n4,8,-,2,7\n", "column 3 holds '-' and no number"),
        ("1.002.523;3;4\n1.002.524;3;4\n", "line 1, value 1"),
        ("only words\n", "no table"),
    ],
)
def test_faults_are_located(text, cause, numbers_of):
    with pytest.raises(gv.InputError, match=cause):
        numbers_of(text)


@pytest.mark.parametrize("index", [False, True])
def test_a_data_frames_numbered_header_and_index_are_not_counts(index, tmp_path, sensor, cube):
    lines = [[""] * index + list(range(40)), *([i] * index + h for i, h in enumerate(cube.reshape(-1, 40).tolist()))]
    (tmp_path / "a.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    np.testing.assert_array_equal(gv.load_capture(tmp_path / "a.csv", sensor=sensor).frame(0), cube)


def test_named_bins_are_taken_in_their_own_order_and_other_columns_are_not(tmp_path):
    (tmp_path / "a.csv").write_text("b11,b10,row,temperature,b9,col,b8\n4,3,0,21,2,0,1\n8,7,0,22,6,1,5\n")
    assert gv.load_capture(tmp_path / "a.csv", shape="1x2x4").frame(0).tolist() == [[[1, 2, 3, 4], [5, 6, 7, 8]]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["row,col,bin_0,bin_1,bin_2,bin_3", "0,0,1,2,,4"], "column 5, 'bin_2', is empty"),
        (["row,col,bin_0,bin_1,bin_2,bin_3", "0,0,1,2,3,"], "column 6, 'bin_3', is empty"),
        (["row,col,bin_0,bin_1,bin_2,bin_3", "0,0,n/a,2,3,4"], "'bin_0', holds 'n/a'"),
        (["row,col,bin_0,bin_1,bin_3", "0,0,1,2,4"], "'bin_3' follows 'bin_1'"),
        (["zeile,b0,b1,b2", "1,1,2,3", "0,1,2,3"], "'zeile' seems to number"),
        (["pixel,b0,b1,b2", "0,1,2,3", "1,1,2,3", "0,1,2,3", "1,1,2,3"], "exactly once"),
        (["bild,row,col,count,time_bins", "0,0,0,9,1", "0,0,1,9,1", "1,0,0,9,2"], "'bild' seems to number"),
        (["row,col,count,time_ns,time_ps", "0,0,9,1,1000"], "both 'time_ns' and 'time_ps'"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(lines, cause, opened):
    with pytest.raises(gv.InputError, match=cause):
        opened(*lines)


def index_of(names, frame, row, col):
    return f"{frame},{row * 3 + col + 1}" if names.count(",") == 1 else f"{frame},{row},{col}"


INDEX_NAMES = ["frame_id,pixel_y,pixel_x", "Frame No.,r,c", "frameIdx,RowIndex,ColIndex", "scan,v,u"]


@pytest.mark.parametrize("names", [*INDEX_NAMES, "frame,pixel", "frame_number,zone_id"])
def test_index_columns_place_the_lines_under_any_usual_name(names, opened):
    rng = np.random.default_rng(0)
    cube, places = rng.poisson(50, (2, 2, 3, 8)), rng.permutation(list(np.ndindex(2, 2, 3)))
    lines = [f"{index_of(names, *at)},{','.join(map(str, cube[tuple(at)]))}" for at in places]
    capture = opened(f"{names},{','.join(f'bin_{n}' for n in range(8))}", *lines, shape="2x3x8")
    np.testing.assert_array_equal([capture.frame(0), capture.frame(1)], cube)


@pytest.mark.parametrize("names", INDEX_NAMES)
def test_echoes_keep_to_their_frames_and_to_their_own_time(names, opened, sensor):
    lines = [f"{index_of(names, frame, 1, 2)},{900 + frame},7.5,1700000000.{frame},0.75" for frame in (0, 1)]
    capture = opened(f"{names},count,time_ns,time_s,width_ns", *lines, sensor=sensor)
    assert [capture.frame(frame).counts[1, 2].tolist() for frame in (0, 1)] == [[900], [901]]
    assert (capture.frame(1).time_bins[1, 2, 0], capture.cautions) == (pytest.approx(10), ())


@pytest.mark.parametrize("method", ["published", "joint"])
def test_echoes_without_widths_open_and_are_ranged_by_their_counts(method, opened, sensor):
    rate = 3 * sensor.pulse.binned(20.5, sensor.bins, sensor.bin_width_s)
    cube = np.broadcast_to(gv.detected_share(rate, sensor.timing) * sensor.trials, sensor.shape)
    echo = gv.measured_echoes(cube, sensor)
    at = echo.counts.argmax()
    capture = opened("pixel,count,time_bins", f"9,{echo.counts.flat[at]},{echo.time_bins.flat[at]}", sensor=sensor)
    range_m = gv.Corrector(sensor, method=method).correct_frame(capture, 0).range_m
    assert np.argwhere(np.isfinite(range_m)).tolist() == [[1, 2]]
    assert range_m[1, 2] == pytest.approx(sensor.timing.range_m(20.5), abs=0.02)
    assert "no widths" in capture.cautions[0]


def test_a_pulse_may_be_two_columns_of_time_and_count(tmp_path):
    (tmp_path / "a.csv").write_text("time_ps,counts\n0,1\n8,50\n16,20\n24,3\n")
    assert gv.load_pulse(tmp_path / "a.csv", 8e-12).samples.tolist() == [1, 50, 20, 3]


def test_the_fast_parser_takes_plain_tables_and_declines_the_rest():
    assert parse_whole_numbers(b"1 4294967295 \r\n\n3 4", 0, " ", 2).tolist() == [[1, 2**32 - 1], [3, 4]]
    for data in (b"1,4294967296", b"1,-2", b"1,2.5", b"1,,2", b"1 2", b"1,2,3"):
        assert parse_whole_numbers(data, 0, ",", 2) is None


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
