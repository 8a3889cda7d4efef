import pytest

from limen.engine.progress import Progress


@pytest.mark.parametrize(
    ("seconds", "rows", "steps", "expected"),
    [(1, 200, 15, None), (10, 1, 15, None), (10, 200, 63, 100), (10, 2, 310, 1000)],
    ids=["too soon", "too few steps", "settled", "unsettled"],
)
def test_forecast(seconds, rows, steps, expected, tmp_path, monkeypatch):
    clock = iter([0, seconds])
    lines = ["# a comment", "lp__,...", *[f"-1,0.9,0.3,4,{steps},0,2"] * rows, "-1,0.9"]
    (tmp_path / "draws.csv").write_text("\n".join(lines))
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", clock.__next__)
        found = Progress([tmp_path, tmp_path / "not begun"], 1000).forecast([])
    assert found == expected
