"""What release 0.1.0 stored keeps its tables and its behaviour. See `make_released_fixture`."""

import io
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import trader
from tests.trader.accounts.make_released_fixture import EXPORTS, FIXTURE
from trader.config.stored import stored_settings

EARLIER = {"search_charge": 0, "weighting": "none", "average": False}


@pytest.fixture(autouse=True)
def _released(_own_folder):
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall()


def assert_exports(cli, run, table, recorded):
    """The release's columns, to the digits that another machine's arithmetic leaves."""
    expected = pd.read_csv(recorded).drop(columns="made_at", errors="ignore")
    found = pd.read_csv(io.StringIO(cli("export", run, table).out))
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-9)


def test_runs_a_sweep_and_accounts_export_the_same_tables_and_report(cli):
    for run, tables in EXPORTS.items():
        for table in tables:
            if table == "cells":  # It has gained figures.
                assert_exports(cli, run, table, f"{run}-{table}.out")
            else:
                assert cli("export", run, table).out == Path(f"{run}-{table}.out").read_text()
    for run in ("1", "4", "opens"):
        cli("report", run, "--output", f"{run}.html")
        assert "Sharpe" in Path(f"{run}.html").read_text(encoding="utf-8")
    assert trader.load(1).settings.model.items() >= EARLIER.items()


def test_an_account_steps_on_as_the_release_would_until_it_adopts_the_new_defaults(cli):
    trader.paper.step("opens.toml")
    for table in ("signals", "trades", "pnl"):
        assert_exports(cli, "opens", table, f"later-{table}.out")
    assert trader.load("opens").events.empty
    verification = trader.paper.verify("opens.toml")
    assert (verification.ok, verification.days_not_refitted) == (True, 0)
    for account in ("opens.toml", "opens"):
        moved = json.loads(cli("paper", "status", account, "--json").out)["moved_defaults"]
        assert 'model.weighting: "none" -> "volatility"' in moved
    assert "Defaults have changed" in cli("paper", "status", "opens").out

    assert "model.average: false -> true" in cli("paper", "apply", "opens.toml").out
    assert trader.load("opens").settings.model["search_charge"] == 1
    assert "Defaults have changed" not in cli("paper", "status", "opens.toml").out
    assert trader.paper.verify("opens.toml").ok


def test_an_account_changes_over_to_the_day_that_is_held_by_a_dated_event():
    before = trader.load("closes")
    for day in ("2018-06-01", None):
        trader.paper.step("closes.toml", as_of=day)
    after = trader.load("closes")
    (event,) = after.events.itertuples()
    assert (event.kind, event.date) == ("upgraded", before.account.last_day)
    assert "the day that the position will be held" in event.detail
    backtest = trader.backtest(after.settings.changed("data", files=["A.csv", "B.csv"]), db=None)
    old, forecasts = len(before.signals), backtest.signals["forecast"].tolist()
    assert after.signals["forecast"][:old].tolist() == before.signals["forecast"].tolist()
    assert after.signals["forecast"][:old].tolist() != pytest.approx(forecasts[:old])
    assert after.signals["forecast"][old:].tolist() == forecasts[old:]
    assert trader.paper.verify("closes.toml").ok


def test_an_ensembles_members_get_the_earlier_values_and_a_stored_value_wins():
    members = [{"kind": "subset-var", "average": True}, {"kind": "var"}]
    model = stored_settings({"model": {"kind": "ensemble", "members": members}}).model
    assert model["members"] == [{"kind": "subset-var", **EARLIER, "average": True}, {"kind": "var"}]
