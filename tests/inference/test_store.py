import json
from dataclasses import replace

import arviz_stats
import h5py
import numpy as np
import pytest
import xarray as xr

import limen
from limen import InputError
from limen.inference.arrays import Arrays
from limen.inference.estimates import Draws
from limen.inference.names import Name
from limen.inference.saved.migrations import FORMAT_VERSION
from limen.inference.saved.netcdf import to_netcdf
from limen.inference.saved.store import read_fit, write_fit

RNG = np.random.default_rng(1)
TERMS = [("TO", "poly(Âge, 2)[1]"), ("TO", "x"), ("a/b", "x")]
NAMES = [*(Name("coef", labels, ("trait", "term")) for labels in TERMS), Name("mean")]
STATS = {"diverging": 1.0 * (RNG.random((2, 50)) < 0.1), "lp": RNG.normal(size=(2, 50))}
DRAWS = Draws(NAMES, RNG.normal(size=(2, 50, 4)), STATS)
SAVED = replace(limen.datasets.published("vglm").to_saved(), arrays=Arrays.of(DRAWS))


@pytest.fixture
def path(tmp_path):
    write_fit(tmp_path / "fit.nc", SAVED, "nuts")
    return tmp_path / "fit.nc"


def test_a_fit_comes_back_exactly(path):
    saved = read_fit(path)
    assert (saved.kind, saved.spec) == ("traits", SAVED.spec)
    draws = saved.arrays.estimates(NAMES)
    np.testing.assert_equal((draws.values, draws.stats), (DRAWS.values, STATS))


def test_arviz_reads_the_file_as_the_same_tree(path):
    with xr.open_datatree(path) as opened:
        xr.testing.assert_equal(opened, SAVED.arrays.to_datatree())
        assert opened.sample_stats.diverging.dtype == bool
        table = arviz_stats.summary(opened, kind="stats", round_to="none")
    # The last coefficient is of a term that its trait does not use.
    labels = ["TO, poly(Âge, 2)[1]", "TO, x", "a/b, x", "a/b, poly(Âge, 2)[1]"]
    found = table.loc[[f"coef[{label}]" for label in labels], "mean"]
    np.testing.assert_allclose(found, [*DRAWS.estimate[:3], 0])


def test_foreign_files_are_named_as_such(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    (tmp_path / "empty.nc").touch()
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{file.name} is not a saved limen fit"):
            limen.load(file)
    with pytest.raises(InputError, match=r"There is no file nowhere\.nc\. The models that come"):
        limen.load("nowhere.nc")


def test_damage_is_an_error_and_never_another_number(path):
    whole = path.read_bytes()
    number = DRAWS["mean"][1, 3].tobytes()
    cut = [whole[:length] for length in (9, 1000, len(whole) // 2, len(whole) - 1)]
    changed = [
        whole.replace(number, bytes(8)),
        whole.replace(b'"span"', b'"left"'),
        whole.replace(b"a/b", b"a/c"),
    ]
    for content in cut + changed:
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"fit\.nc is damaged or incomplete"):
            read_fit(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    with h5py.File(path, "r+") as file:
        file.attrs.update(limen_format=FORMAT_VERSION + 1, limen_version="9.0")
    with pytest.raises(InputError, match=r"saved by limen 9\.0.*Upgrade limen"):
        limen.load(path)
    with h5py.File(path, "r+") as file:
        file.attrs.update(limen_format=FORMAT_VERSION, limen_kind="survival")
    with pytest.raises(InputError, match="unknown kind 'survival'"):
        limen.load(path)


def test_arrays_that_are_not_the_models_are_one_message(path):
    with pytest.raises(InputError, match=r"fit\.nc is damaged"):
        limen.load(path)


def test_a_field_of_the_wrong_type_is_one_message(path):
    limen.datasets.published("vglm").save(path)
    with h5py.File(path) as file:
        attributes = dict(file.attrs)
    spec = json.loads(attributes["limen_spec"]) | {"shrunk": "no"}
    path.write_bytes(
        to_netcdf(attributes | {"limen_spec": json.dumps(spec)}, read_fit(path).arrays)
    )
    with pytest.raises(InputError, match=r"fit\.nc is damaged"):
        limen.load(path)
