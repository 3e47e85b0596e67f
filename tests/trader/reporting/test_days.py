"""Explaining a day, against the stored signals, trades, coefficients and P&L."""

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import simulate
from tests.trader.reporting.scenarios import SUBSET, account, backtest
from trader.reporting import days
from trader.reporting.days import Days

NIGHT_AND_DAY = {"derived": ["A.overnight", "A.intraday"]}
LINEAR = {
    "the day after next": lambda: backtest(model={"lags": 3}, trading={"fill": "next-close"}),
    "night and day": lambda: backtest(data=NIGHT_AND_DAY),
    "a week": lambda: backtest(positions={"rebalance_every": "week"}),
    "expanding": lambda: backtest(model={"kind": "bvar"}, schedule={"expanding": True}),
    "arma": lambda: backtest(simulate(130), model={"kind": "arma"}, schedule={"window": 100}),
    "averaged": lambda: backtest(simulate(130, lead=0.5), model=SUBSET, schedule={"window": 100}),
}


def explained(run):
    return Days(run).explain(range(len(run.pnl)))


def terms_of(target, day):
    names = (target["names"][term] for term in target["term"][day])
    pairs = zip(names, target["contribution"][day], strict=True)
    return {name: value for name, value in pairs if value}


def assert_terms_add_up(run):
    for target in explained(run)["targets"]:
        forecasts = run.signals.loc[run.signals["symbol"] == target["name"], "forecast"]
        total = target["contribution"].sum(axis=1) + target["rest"]
        rounding = 1e-3 * np.abs(target["contribution"]).sum(axis=1)
        assert forecasts.any()
        assert (np.abs(total - forecasts.to_numpy()) <= rounding).all()
        assert not target["remainder"].any()


@pytest.mark.parametrize("name", LINEAR)
def test_the_terms_add_up_to_the_forecast_that_was_traded(name):
    assert_terms_add_up(LINEAR[name]())


@pytest.mark.parametrize("name", ["arma", "weekly", "same-close", "account", "changed account"])
def test_the_terms_add_up_in_ensembles_and_accounts(scenario, name):
    assert_terms_add_up(scenario(name))


def test_a_contribution_is_the_coefficient_in_force_times_that_days_return(scenario):
    run, row = scenario("plain criterion"), 17
    day, data = run.equity.index[row], explained(run)
    models = run.models.query("equation == 'B' and date <= @day")
    models = models[models["date"] == models["date"].max()]
    changes = run.prices.pivot(index="date", columns="symbol", values="change")[:day]
    expected = {
        term: value * (1 if term == "const" else changes[term[0]].iloc[-int(term[2])])
        for term, value in zip(models["term"], models["coefficient"], strict=True)
    }

    assert terms_of(data["targets"][1], row) == pytest.approx(expected, rel=1e-3)
    assert data["fitDate"][row] == models["date"].max() < day


def test_the_smallest_terms_are_given_as_one_sum(scenario, monkeypatch):
    run = scenario("plain criterion")
    every = terms_of(explained(run)["targets"][0], 5)
    monkeypatch.setattr(days, "MOST_TERMS_A_DAY", 2)

    target = explained(run)["targets"][0]

    smaller = sorted(every.values(), key=abs)[:-2]
    assert target["others"][5] == len(smaller) > 0
    assert target["rest"][5] == pytest.approx(sum(smaller), rel=0.01)


@pytest.mark.parametrize(
    ("name", "words"), [("custom", "custom as a whole"), ("ensemble", "and the vote")]
)
def test_what_no_term_gives_is_named(scenario, name, words):
    (target,) = explained(scenario(name))["targets"]
    day = np.flatnonzero(np.isfinite(target["forecast"]))[0]
    total = target["contribution"][day].sum() + target["rest"][day] + target["remainder"][day]
    assert target["remainderName"][day].endswith(words)
    assert total == pytest.approx(target["forecast"][day], abs=1e-5)


@pytest.mark.parametrize("name", ["subset", "ruin", "stand-in", "same-close", "changed account"])
def test_the_targets_pnl_and_interest_make_each_days_change_in_equity(scenario, name):
    run = scenario(name)
    data = explained(run)
    change = np.diff(run.equity, prepend=100_000)
    by_target = sum(target["pnl"] for target in data["targets"])
    np.testing.assert_allclose(by_target + run.pnl["interest"], change, atol=0.02)
    np.testing.assert_allclose(data["interest"], run.pnl["interest"], atol=0.006)


@pytest.mark.parametrize(("name", "wait"), [("stand-in", 1), ("same-close", 0)])
def test_an_order_is_dated_by_the_signal_that_it_follows(scenario, name, wait):
    run = scenario(name)
    (target,), dates = explained(run)["targets"], run.equity.index
    changed = np.flatnonzero(np.diff(target["signal"], prepend=0))
    changed = changed[changed + wait < len(dates)]
    assert list(pd.to_datetime(target["trades"]["ordered"])) == list(dates[changed])
    assert list(pd.to_datetime(target["trades"]["date"])) == list(dates[changed + wait])


def test_an_accounts_last_day_has_its_open_orders(scenario):
    run = scenario("new account")
    data = explained(run)
    trades = [target["trades"] for target in data["targets"]]
    assert [each["quantity"][0] for each in trades] == pytest.approx(run.orders["quantity"], 1e-5)
    assert [each["date"].tolist() for each in trades] == [[None], [None]]


def test_an_accounts_first_fit_has_the_date_of_its_window_and_not_of_its_first_use():
    config, dates = account(2, schedule={"retrain_every": 7})
    assert list(explained(trader.paper.status(config))["fitDate"]) == [dates[119], dates[119]]


def test_one_day_is_explained_as_it_is_among_the_rest(scenario):
    run = scenario("subset")
    alone, among = Days(run).explain(range(99, 100))["targets"][0], explained(run)["targets"][0]
    assert terms_of(alone, 0) == terms_of(among, 99) != {}
    assert (alone["pnl"][0], alone["shares"][0]) == (among["pnl"][99], among["shares"][99])
