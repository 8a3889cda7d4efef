"""Ages written as classes, or in two columns."""

import numpy as np
import pandas as pd
import pytest

from limen import InputError
from limen.age import age_intervals

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    "expected",
    [
        {"<20": (0, 20), "20-39": (20, 40), "40–49": (40, 50), "60+": (60, INF)},
        {"40-50": (40, 50), "50-60": (50, 60), "70-80": (70, 80)},
        {"16-16.9": (16, 17), "18.0-18.99": (18, 19)},
        {"16-16.4": (16, 16.5), "16.5-16.9": (16.5, 17)},
        {"0-1": (0, 1), "1-2": (1, 2), "2-3": (2, 3), "4-5": (4, 5)},
        {"19 or under": (0, 20), "20 to 29 years": (20, 30)},
        {"41-50": (41, 51), "51-60": (51, 61), "over 60": (61, INF)},
        {"15-19": (15, 20), "20-30": (20, 30), "30-40": (30, 40), "40+": (40, INF)},
        {"(20, 30]": (20, 30), "30 to under 45": (30, 45)},
        {"40-49": (40, 50), "43.5": (43.5, 43.5), "": (NAN, NAN), "99": (NAN, NAN)},
        {"0": (0, 1), "1": (1, 2), "2-4": (2, 5), "5": (5, 6), "6-14": (6, 15), "15+": (15, INF)},
        {"39": (39, 39), "40-49": (40, 50), "23": (23, 23)},
        {"40-50": (40, 50)},
        {"17.5-21.25": (17.5, 21.25)},
        {31.5: (31.5, 31.5), 99: (NAN, NAN)},
    ],
    ids=lambda expected: ",".join(map(str, expected)),
)
def test_labels(expected):
    found = age_intervals(pd.DataFrame({"Age": list(expected)}), "age", [99])
    np.testing.assert_array_equal(np.transpose(found), list(expected.values()))


@pytest.mark.parametrize(
    "expected",
    [
        {(0, 0): (0, 1), (1, 2): (1, 3), (2, 3): (2, 4), (4, 5): (4, 6), (6, 25): (6, 26)},
        {(40, 50): (40, 50), (50, 60): (50, 60), (60, NAN): (60, INF), (44, 44): (44, 44)},
        {(NAN, 19): (0, 20), (20, 29): (20, 30), (NAN, NAN): (NAN, NAN)},
        {(43.9, 43.9): (43.9, 43.9), (31, 31): (31, 31), (16, 16.9): (16, 17)},
    ],
)
def test_two_columns(expected):
    found = age_intervals(pd.DataFrame(list(expected), columns=["from", "to"]), ("from", "to"))
    np.testing.assert_array_equal(np.transpose(found), list(expected.values()))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("words", "'adult' in row 1, which cannot be read as an age"),
        ("backwards", "'49-40' in row 0"),
        ("dates", "looks like a date"),
        (("to", "from"), "'to' is above column 'from' in rows 0, 1"),
        (("from", "to", "words"), "one column, or by two"),
    ],
)
def test_what_is_no_age_is_named(columns, message):
    frame = pd.DataFrame({"from": [1, 2], "to": [3, 4], "words": ["20-29", "adult"]})
    frame = frame.assign(backwards=["49-40", "1"], dates=["04-Jan", "5-9"])
    with pytest.raises(InputError, match=message):
        age_intervals(frame, columns)
