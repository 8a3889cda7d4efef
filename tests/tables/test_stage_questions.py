"""An error about a trait's codes carries the facts that a program needs to ask about them."""

import pickle

import pandas as pd
import pytest

import limen
from limen.errors import StageQuestion


@pytest.mark.parametrize(
    ("scores", "declared", "codes", "doubtful"),
    [
        ("0 1 2 3 12 23", None, "0 1 2 3 12 23", "12 23"),
        ("2 -1 1 3", None, "-1 1 2 3", "-1"),
        ("open fused open-fused unknown", None, "open fused unknown", "unknown"),
        ("C A B", None, "A B C", ""),
        ("2 x 1 1-2", None, "1 2 x", "x"),
        ("2 1.5 1", None, "1 1.5 2", "1.5"),
        ("1 2 9", [2, 1], "2 1 9", "9"),
    ],
)
def test_the_codes_and_the_doubtful_ones(scores, declared, codes, doubtful):
    table = pd.DataFrame({"y": scores.split()}).assign(Age=lambda rows: 20.0 + rows.index)
    with pytest.raises(limen.InputError, match="'y'") as caught:
        limen.fit_age_model(table, age="Age", traits=["y"], stages=declared and {"y": declared})
    error = pickle.loads(pickle.dumps(caught.value))  # as from a worker process
    assert error.question == StageQuestion("y", tuple(codes.split()), tuple(doubtful.split()))
    assert str(error) == str(caught.value)


def test_other_errors_have_no_question():
    with pytest.raises(limen.InputError, match="no column") as caught:
        limen.fit_age_model(pd.DataFrame({"y": [1, 2]}), age="Age")
    assert caught.value.question is None
