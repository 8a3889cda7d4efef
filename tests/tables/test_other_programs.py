"""Files of Stata, SPSS and SAS, Parquet, gzip and polars give the result of the clean table."""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import limen
from limen import DataWarning, InputError
from limen.tables import limits, read_brackets, read_labels

HEALTH = ["Excellent", "Very good", "Good", "Fair", "Poor"]
DAYS = {1: "0", 2: "1-2", 3: "3-5", 4: "6-13", 5: "14+"}
quietly = pytest.mark.filterwarnings("ignore::limen.DataWarning")


def stages(table, **options):
    fit = limen.fit_traits("health ~ age + sex", table, method="ml", **options)
    return fit.summary()["estimate"].to_numpy()[-2:], fit.loglik


def counts(table, **options):
    fit = limen.fit_counts("days ~ age", table, family="negative_binomial", method="ml", **options)
    return fit.summary()["estimate"].to_numpy(), fit.loglik


def assert_same(found, expected):
    np.testing.assert_allclose(np.r_[found], np.r_[expected], rtol=1e-7)


@pytest.fixture
def labelled(shared):
    return shared / "data" / "labelled"


@pytest.fixture
def clean(labelled):
    table = pd.read_stata(labelled / "labelled.dta", convert_categoricals=False)
    health, days = table[table["health"] <= 5], table[table["days"] <= 5]
    return stages(health), counts(days.assign(days=days["days"].map(DAYS)))


@quietly
@pytest.mark.parametrize("ending", ["dta", "sav"])
def test_labels_need_no_options(labelled, clean, ending):
    path = labelled / f"labelled.{ending}"
    assert list(limen.read_table(path)["health"].cat.categories) == HEALTH
    assert_same(stages(path), clean[0])
    assert_same(counts(path), clean[1])


@quietly
@pytest.mark.parametrize("ending", ["dta", "sav", "xpt", "parquet"])
def test_codes_can_be_declared_in_every_format(labelled, clean, ending):
    path, missing = labelled / f"labelled.{ending}", [7, 8, 9]
    assert_same(stages(path, missing=missing, stages={"health": [1, 2, 3, 4, 5]}), clean[0])
    assert_same(counts(path, missing=missing, bins=DAYS), clean[1])


@pytest.mark.parametrize("ending", ["xpt", "parquet"])
def test_bare_codes_for_no_answer_are_refused(labelled, ending):
    for fit in (stages, counts):
        with pytest.raises(InputError, match=r"missing=\[7, 8, 9\]"):
            fit(labelled / f"labelled.{ending}")


def spss(path, values, labels, **options):
    table = pd.DataFrame({"q": values})
    pyreadstat.write_sav(table, path / "q.sav", variable_value_labels={"q": labels}, **options)
    return path / "q.sav"


def test_a_declared_range_is_blank_whatever_its_labels(tmp_path):
    labels = {1: "no", 2: "yes", 90: "moved away"}
    path = spss(tmp_path, [2, 90, 1, 95], labels, missing_ranges={"q": [{"lo": 90, "hi": 99}]})
    assert limen.read_table(path)["q"].dropna().to_dict() == {0: "yes", 2: "no"}


def test_statas_lettered_missing_values_are_blank(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"q": [2, "a", 1]}),
        tmp_path / "q.dta",
        variable_value_labels={"q": {1: "low", 2: "high", "a": "moved away"}},
        missing_user_values={"q": ["a"]},
    )
    read = limen.read_table(tmp_path / "q.dta")["q"]
    assert read.dropna().to_dict() == {0: "high", 2: "low"}
    assert list(read.cat.categories) == ["low", "high"]


def test_not_sure_is_an_answer_only_at_the_midpoint(tmp_path):
    path = spss(tmp_path, [1, 2, 3, 9], {1: "No", 2: "Not sure", 3: "Yes", 9: "Refused"})
    with pytest.warns(DataWarning, match="'Refused' mean no answer, .* blanks in 'q'"):
        assert limen.read_table(path)["q"].dropna().tolist() == ["No", "Not sure", "Yes"]


def test_a_partly_labelled_column_keeps_its_numbers_and_its_open_bin(tmp_path):
    path = spss(tmp_path, [3, 150, 999, 0], {0: "None", 150: "150 or more", 999: "Refused"})
    with pytest.warns(DataWarning, match="Refused"):
        read = limen.read_table(path)["q"]
    np.testing.assert_array_equal(read, [3, 150, np.nan, 0])
    for ends in (read_labels, read_brackets):
        np.testing.assert_array_equal(ends(read, {})[1], [3, np.inf, np.inf, 0])


@quietly
def test_a_missing_code_reaches_its_label(tmp_path):
    path = spss(tmp_path, [1, 2, 3, 50, 2, 1], {1: "low", 2: "mid", 3: "high", 50: "abroad"})
    fit = limen.fit_traits("q ~ 1", path, missing=[50], method="ml")
    assert fit.loglik == pytest.approx(4 * np.log(0.4) + np.log(0.2))
    assert len(fit.summary()) == 2


def test_gzip(tmp_path, monkeypatch):
    path = tmp_path / "t.csv.GZ"
    path.write_bytes(gzip.compress("y;x\n2-4;1,5\n≥5;2\n".encode()))
    assert limen.read_table(path).to_dict("list") == {"y": ["2-4", "≥5"], "x": [1.5, 2]}
    path.write_bytes(gzip.compress(b"y\n" + b"1\n" * 10_000))
    monkeypatch.setattr(limits, "BYTES", 1000)
    with pytest.raises(InputError, match="Too many bytes"):
        limen.read_table(path)


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ("dta", "Stata"),
        ("sav", "SPSS"),
        ("sas7bdat", "SAS"),
        ("parquet", "Parquet"),
        ("gz", "gzip"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, ending, kind):
    (path := tmp_path / f"t.{ending}").write_text("a,b\n1,2\n" * 100)
    with pytest.raises(InputError, match=f"Cannot read .*t.{ending}. It is not a .*{kind} file"):
        limen.read_table(path)


@pytest.mark.parametrize("catalog", ["formats.sas7bcat", "people.sas7bcat"])
def test_sas_takes_its_labels_from_the_catalog_beside_it(tmp_path, catalog):
    """Both files were written by the ReadStat library. Code 7 is "Refused", and one value is .A."""
    files, path = Path(__file__).parent / "files", tmp_path / "people.sas7bdat"
    shutil.copy(files / path.name, path)
    np.testing.assert_array_equal(limen.read_table(path)["health"], [5, 1, 7, 3, np.nan, 2])

    shutil.copy(files / "formats.sas7bcat", tmp_path / catalog)
    with pytest.warns(DataWarning, match="'Refused' mean no answer"):
        health = limen.read_table(path)["health"]
    assert (health.cat.categories.tolist(), health.cat.ordered) == (HEALTH, True)
    assert health.cat.codes.tolist() == [4, 0, -1, 2, -1, 1]


def test_parquet_keeps_order_and_a_named_index(tmp_path, monkeypatch):
    order = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    table = pd.DataFrame({"case": ["007", "012"], "q": order})
    table.set_index("case").to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(limen.read_table(tmp_path / "t.parquet"), table)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install '.\[parquet\]'"):
        limen.read_table(tmp_path / "t.parquet")


@quietly
@pytest.mark.parametrize("lazy", [False, True])
def test_polars(labelled, clean, lazy):
    frame = pl.read_parquet(labelled / "labelled.parquet").with_columns(
        pl.col("health").replace_strict(range(1, 6), HEALTH, default=None).cast(pl.Enum(HEALTH)),
        pl.col("days").replace_strict(DAYS, default=None),
        pl.col("sex") == 2,
        pl.col("age").cast(pl.Decimal(5, 1)),
        unused=pl.concat_list("age", "sex"),
    )
    assert_same(stages(frame.lazy() if lazy else frame), clean[0])
    assert_same(counts(frame.lazy() if lazy else frame), clean[1])
