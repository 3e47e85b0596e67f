import os

import pandas as pd
import pytest
from hypothesis import settings

# With curl_cffi, yfinance would open sockets that Python cannot see.
os.environ["YF_DISABLE_CURL_CFFI"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Default file names land in the test's own folder, and nobody is ever notified."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRADER_NOTIFY", raising=False)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit code."""
    from trader.cli.app import exit_code

    def run(*arguments, code=0):
        capsys.readouterr()
        got = exit_code([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert got == code, printed.err
        return printed

    return run


@pytest.fixture
def set_clock(monkeypatch):
    """Stop the product's clock at a moment given in UTC."""

    def stop_at(moment):
        frozen = pd.Timestamp(moment, tz="UTC").to_pydatetime()
        monkeypatch.setattr("trader.core.clock.now", lambda: frozen)

    return stop_at


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    """Where CI has the shared data it has all that any test needs, so a skip hides a fault."""
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
