from dataclasses import replace

import pytest

from ghostviewer.cli.main import main
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Rig, flawed_case, moving_scene, named_scene, simulate, simulated_sensor

RIG = Rig()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("captures"), named_scene("stop_sign")
    capture = replace(simulate(scene, RIG), gsf=RIG.gsf)
    for name, each in {
        "truth": capture,
        "unmarked": replace(capture, simulated=False, read_truth=None),
        "covered": simulate(scene.covered(), RIG, seed=1),
        "other_size": simulate(scene, Rig(simulated_sensor(8, 8))),
        "sequence": replace(simulate(moving_scene("child", 2), RIG), gsf=RIG.gsf),
    }.items():
        save_capture(each, folder / f"{name}.h5")
    return folder


@pytest.fixture
def evaluate(files, capsys, monkeypatch):
    monkeypatch.chdir(files)

    def run(words):
        status = main(["evaluate", *words.split()])
        return status, "".join(capsys.readouterr())

    return run


def rows_of(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]
    return [row for row in rows if row[1] in METHOD_NAMES]


def false_points(text):
    return [int(row[2].replace(",", "")) for row in rows_of(text)]


def test_the_table_has_every_method_summed_over_frames(evaluate):
    status, text = evaluate("sequence.h5")
    capture = simulate(moving_scene("child", 2), RIG)
    correctors = [Corrector(RIG.sensor, RIG.gsf, method=method) for method in METHOD_NAMES]
    expected = [
        sum(score(each.correct(capture.frame(i)).range_m, capture.truth(i)).false_points for i in (0, 1))
        for each in correctors
    ]
    assert (status, false_points(text)) == (0, expected)
    first, second = (score_obstacles(correctors[0].correct_frame(capture, i), capture.truth(i)) for i in (0, 1))
    assert rows_of(text)[0][8:10] == [f"{first.phantoms + second.phantoms:,}", f"{first.missed + second.missed:,}"]
    assert "only a range map" not in text


def test_a_covered_twin_scores_like_the_truth_and_origins_are_kept_apart(evaluate):
    _, text = evaluate("truth.h5 unmarked.h5 --covered covered.h5 --covered covered.h5")
    simulated, measured = text.split("Measured captures")
    assert simulated.startswith("Simulated captures")
    assert (rows_of(simulated)[0][0], rows_of(measured)[0][0]) == ("truth", "unmarked")
    by_twin, by_truth = false_points(measured), false_points(evaluate("truth.h5")[1])
    assert by_twin == pytest.approx(by_truth, rel=0.15, abs=15)
    assert "unmarked: The truth is only a range map" in text


def test_random_cases_end_with_the_median_and_the_worst(evaluate):
    _, text = evaluate("--random 3 --seed 1 --method raw")
    *cases, median, worst = false_points(text)
    assert [median, worst] == sorted(cases)[1:]
    assert "has a median of" in evaluate("--random 1 --seed 5")[1]


@pytest.mark.parametrize(("option", "flaws"), [("--flawed", None), ("--flaw haze=0.02", {"haze_per_m": 0.02})])
def test_flawed_cases_are_scored_and_named(evaluate, option, flaws):
    _, text = evaluate(f"--random 1 --seed 5 --method raw {option}")
    case = flawed_case(5, flaws=flaws)
    found = score_obstacles(
        Corrector(case.capture.sensor, method="raw").correct_frame(case.capture, 0), case.capture.truth(0)
    )
    assert rows_of(text)[0][8:12] == [
        f"{found.phantoms:,}",
        f"{found.missed:,}",
        f"{found.silent:,}",
        f"{found.doubted_share:.1%}",
    ]
    assert f"- 5: {case.summary}" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give captures"),
        ("unmarked.h5", "unmarked.h5: it holds no truth"),
        ("covered.h5", "covered.h5: it holds no GSF"),
        ("truth.h5 --covered other_size.h5", "other_size.h5: the covered capture has 8 x 8"),
        ("truth.h5 --covered sequence.h5", "has 2 frames"),
        ("truth.h5 truth.h5 --covered covered.h5", "once for each"),
        ("truth.h5 --random 2", "takes none"),
        ("--random 0", "1 or more"),
        ("truth.h5 --flawed", "go with --random"),
        ("--random 1 --flaw fog", "'fog' does not name one flaw"),
    ],
)
def test_refusals(evaluate, words, cause):
    status, text = evaluate(words)
    assert (status, text.count("\n")) == (1, 1)
    assert cause in text
