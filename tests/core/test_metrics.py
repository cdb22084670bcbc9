import numpy as np
import pytest

from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.errors import InputError

NAN = np.nan
TRUTH = Truth(np.array([[5, 5, 5, NAN, NAN, 4, 3, 3, 9]]), np.array([[1, 1, 1, 0, 0, 2, 3, 3, 255]]))


def test_each_figure_on_a_worked_example():
    found = score(np.array([[5.01, 3, NAN, 4, NAN, 3.8, 3.1, NAN, 1]]), TRUTH)
    assert (found.false_points, found.dropped, found.surfaces) == (2, 2, 6)
    assert found.rmse_m == pytest.approx(np.sqrt((0.01**2 + 2**2 + 0.2**2 + 0.1**2) / 4))
    assert found.delta1 == pytest.approx(1 / 6)
    assert found.weak_kept == 0.5
    assert found.reflector_error_m == pytest.approx(0.2)


def test_reporting_nothing_is_no_perfect_score():
    found = score(np.full((1, 9), NAN), TRUTH)
    assert (found.dropped, found.rmse_m, found.delta1, found.weak_kept) == (6, None, 0, 0)


def test_another_size_is_refused():
    with pytest.raises(InputError, match=r"\(2, 2\)"):
        score(np.ones((2, 2)), TRUTH)
