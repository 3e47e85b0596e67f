"""The exchange schedules that are saved between commands."""

import os

import pandas as pd
import pytest

from trader.data import exchanges


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """The schedules built so far. The cache is the test's own folder."""
    built, build = [], exchanges._build
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(exchanges, "_build", lambda *key: built.append(build(*key)) or built[-1])
    return built


@pytest.mark.parametrize("code", ["XNYS", "24/7"])
def test_a_saved_schedule_equals_the_built_one(builds, code):
    exchanges._saved_or_built(code, 2020, 2024)
    saved = exchanges._saved_or_built(code, 2020, 2024)
    (built,) = builds
    pd.testing.assert_frame_equal(saved, built, check_freq=False)


def test_one_that_is_damaged_or_old_is_built_again(builds, tmp_path):
    exchanges._saved_or_built("24/7", 2020, 2024)
    (path,) = tmp_path.iterdir()
    for size in (0, 60, 1000):
        path.write_bytes(path.read_bytes()[:size])
        exchanges._saved_or_built("24/7", 2020, 2024)
    os.utime(path, (0, 0))
    exchanges._saved_or_built("24/7", 2020, 2024)
    assert len(builds) == 5
