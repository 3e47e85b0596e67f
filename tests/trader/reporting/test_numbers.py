"""The report's own figures, against independent calculations."""

import empyrical
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trader
from tests.markets import ALL_COSTS, quick, simulate
from tests.trader.reporting.scenarios import backtest
from trader.analysis.attribution import pnl_by_side, round_trips
from trader.engine import trading
from trader.reporting.curves import calendar_returns
from trader.reporting.execution import cost_curve
from trader.reporting.figures import evenly, rounded
from trader.reporting.returns import drawdown_spells, rolling_sharpe
from trader.reporting.sweep_equity import half_sharpes


def gain(run):
    return run.pnl["equity"].iloc[-1] - run.settings.trading.cash


def daily_twin(run):
    """P&L by side from marking each day's moves, with no notion of a round trip."""
    portfolio, costs = run.portfolio, run.settings.costs
    sums = pd.DataFrame(0.0, run.settings.traded, ["long", "short"])
    for symbol in run.settings.traded:
        column, held, mark, before = portfolio.days.symbols.index(symbol), 0.0, 0.0, None
        trades = run.trades[run.trades["symbol"] == symbol]
        for row, day in enumerate(portfolio.days.dates):
            made = np.zeros(2)
            sides = np.array([max(held, 0), min(held, 0)])
            made += sides * portfolio.days.distribution[row, column]
            if before is not None:
                made[1] += sides[1] * mark * costs.borrow_rate * (day - before).days / 365
            for trade in trades[trades["date"] == day].itertuples():
                made += sides * (trade.price - mark)
                held, mark = held + trade.quantity, trade.price
                after = np.array([max(held, 0), min(held, 0)])
                made -= trade.fee * abs(after - sides) / abs(trade.quantity)
                sides = after
            made += sides * (portfolio.days.close[row, column] - mark)
            mark, before = portfolio.days.close[row, column], day
            sums.loc[symbol] += made
    return sums


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    fill=st.sampled_from(["next-open", "next-close", "same-close"]),
    positions=st.sampled_from(
        [{}, {"drift": 0.01}, {"volatility": 0.3}, {"neutral": 1}, {"sides": "short"}]
    ),
)
def test_pnl_by_target_and_side_matches_daily_marking_and_adds_up(seed, fill, positions):
    config = quick(trading={"targets": "all", "fill": fill}, costs=ALL_COSTS, positions=positions)
    run = trader.backtest(config, simulate(100, "ABC", seed), db=None, jobs=1)

    by_side = pnl_by_side(run.portfolio, round_trips(run.portfolio))

    np.testing.assert_allclose(by_side, daily_twin(run), atol=1e-6)
    assert by_side.sum().sum() + run.pnl["interest"].sum() == pytest.approx(gain(run), abs=1e-6)


@pytest.mark.parametrize("name", ["subset", "ruin", "stand-in", "no trades", "changed account"])
def test_pnl_adds_up_in_awkward_runs(scenario, name):
    run = scenario(name)
    by_side = pnl_by_side(run.portfolio, round_trips(run.portfolio))
    assert by_side.sum().sum() + run.pnl["interest"].sum() == pytest.approx(gain(run), abs=1e-6)


def test_a_resized_position_is_one_round_trip():
    run = backtest(model={"kind": "long"}, positions={"weights": {"A": 0.5}, "drift": 0.002})

    (trip,) = round_trips(run.portfolio).itertuples()

    assert len(run.trades) > 10
    assert (trip.side, trip.is_open, trip.pnl) == (1, True, pytest.approx(gain(run)))


def test_the_cost_curve_passes_through_the_run_and_follows_real_replays(scenario):
    run = scenario("subset")
    break_even = run.metrics["break_even_bps"]

    curve = cost_curve(run.portfolio, [0.0, 3.5, 10.0, break_even])

    assert curve.loc[3.5, "sharpe"] == pytest.approx(run.metrics["sharpe"])
    for bps in (0.0, 10.0):
        terms = run.settings.changed("costs", commission_bps=bps, slippage_bps=0.0)
        ledger = trading.trade(terms, run.panel, run.portfolio.start, run.portfolio.forecasts)
        exact = run.portfolio.performance([day.equity for day in ledger.pnl])["sharpe"]
        assert curve.loc[bps, "sharpe"] == pytest.approx(exact, abs=0.01)
    days = (run.pnl["date"].iloc[-1] - run.pnl["date"].iloc[0]).days
    in_cash = np.expm1(ALL_COSTS["cash_rate"] * days / 365)
    assert curve.loc[break_even, "total_return"] == pytest.approx(in_cash, abs=1e-5)


@pytest.mark.parametrize(("period", "theirs"), [("M", "monthly"), ("Y", "yearly")])
def test_calendar_returns_match_empyrical(scenario, period, theirs):
    equity = scenario("subset").portfolio.pnl["equity"]
    expected = empyrical.aggregate_returns(equity.pct_change().fillna(0), theirs)
    np.testing.assert_allclose(calendar_returns(equity, 100_000, period), expected)


def test_the_rolling_sharpe_ratio_matches_empyrical(scenario):
    portfolio = scenario("stand-in").portfolio
    equity = portfolio.pnl["equity"]
    expected = empyrical.roll_sharpe_ratio(equity.pct_change().dropna(), 63)
    np.testing.assert_allclose(rolling_sharpe(portfolio, equity, 63).dropna(), expected)


def test_a_flat_spell_has_no_rolling_sharpe_ratio(scenario):
    portfolio = scenario("stand-in").portfolio
    equity = portfolio.pnl["equity"].copy()
    equity.iloc[50:] = equity.iloc[50]
    assert rolling_sharpe(portfolio, equity, 63).iloc[113:].isna().all()


def test_half_sharpe_ratios_match_empyrical(scenario):
    sweep = scenario("sweep")
    first, second = np.array_split(sweep.equity[2].pct_change().to_numpy()[1:], 2)
    expected = [empyrical.sharpe_ratio(first), empyrical.sharpe_ratio(second)]
    assert half_sharpes(sweep.equity, sweep.feasible, sweep.cell(-1)).iloc[
        2
    ].tolist() == pytest.approx(expected)


def test_drawdowns_run_from_a_peak_to_its_recovery_deepest_first():
    days = pd.date_range("2020-01-01", periods=8)
    equity = pd.Series([100.0, 90, 100, 120, 60, 90, 125, 100], days)

    assert drawdown_spells(equity, 100).to_numpy().tolist() == [
        [pytest.approx(-0.5), days[3], days[4], days[6], 2],
        [pytest.approx(-0.2), days[6], days[7], pd.NaT, 1],
        [pytest.approx(-0.1), days[0], days[1], days[2], 1],
    ]


def test_a_single_losing_day_is_a_drawdown():
    equity = pd.Series([100.0, 99], pd.date_range("2020-01-01", periods=2))
    assert drawdown_spells(equity, 100)["depth"].tolist() == [pytest.approx(-0.01)]


@given(value=st.floats(1e-12, 1e15), sign=st.sampled_from([-1, 1]), digits=st.integers(2, 8))
def test_rounding_keeps_the_significant_digits_and_prints_no_more(value, sign, digits):
    (short,) = rounded([sign * value], digits).tolist()
    assert short == float(f"{short:.{digits}g}")
    assert short == pytest.approx(sign * value, rel=5.01 / 10**digits, abs=0)


@given(count=st.integers(1, 6000), most=st.integers(2, 500))
def test_thinning_keeps_both_ends_and_stays_within_its_limit(count, most):
    places = evenly(count, most)
    assert (places[0], places[-1]) == (0, count - 1)
    assert len(places) == len(set(places)) == min(count, most)
