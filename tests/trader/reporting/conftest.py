import contextlib
import functools

import pytest

from tests.browser import browser, visit  # noqa: F401
from tests.trader.reporting.scenarios import SCENARIOS


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """The stored run of that name, made once. Its source files are deleted."""

    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp("scenario")
        with contextlib.chdir(folder):
            run = SCENARIOS[name]()
        for pattern in ("*.csv", "*.toml", "*.py"):
            for source in folder.glob(pattern):
                source.unlink()
        return run

    return make
