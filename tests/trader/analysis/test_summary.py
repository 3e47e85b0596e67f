import re

import empyrical
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import trader
from tests.markets import ALL_COSTS, quick, simulate, write_config
from trader.analysis.calls import direction_p_value, pesaran_timmermann
from trader.analysis.performance import sharpe_with_error
from trader.analysis.significance import Z_95
from trader.config.reader import read_config


@pytest.fixture(scope="module")
def frames():
    return simulate(600, lead=0.3)


def run(frames, **sections):
    return trader.backtest(quick(**sections), frames, db=None)


def test_metrics_match_empyrical(frames):
    result = run(frames, costs=ALL_COSTS)
    equity = result.pnl.set_index("date")["equity"]
    returns = equity.pct_change().dropna()
    cash = equity.index.to_series().diff().dt.days.dropna() * ALL_COSTS["cash_rate"] / 365
    expected = {
        "total_return": empyrical.cum_returns_final(returns),
        "annual_return": empyrical.annual_return(returns),
        "volatility": empyrical.annual_volatility(returns),
        "sharpe": empyrical.sharpe_ratio(returns - cash),
        "max_drawdown": empyrical.max_drawdown(returns),
        "beta": empyrical.beta(returns, result.portfolio.buy_and_hold.pct_change().dropna()),
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_the_sharpe_interval_covers_the_truth_95_times_in_100():
    skewed = stats.skewnorm(-5)
    samples = (skewed.rvs((2000, 500), random_state=0) - skewed.mean()) / skewed.std() + 0.1
    covered = [abs(s - 0.1) < Z_95 * error for s, error in map(sharpe_with_error, samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("fill", "column", "wait"),
    [("next-open", "Open", 1), ("next-close", "Close", 1), ("same-close", "Close", 0)],
)
def test_the_hit_rate_is_measured_fill_to_fill_without_flat_days(fill, column, wait):
    frames = simulate(300, lead=0.5, dividends=False)
    result = run(frames, trading={"fill": fill}, positions={"sides": "long"})
    signals = result.signals.set_index("date")["signal"]
    moves = frames["A"][column].diff().shift(-1 - wait)[signals.index][signals != 0].dropna()
    assert (result.metrics["hit_rate"], result.metrics["calls"]) == (
        pytest.approx((moves > 0).mean()),
        len(moves),
    )
    assert result.metrics["days_flat"] == (signals == 0).mean()


@pytest.mark.parametrize("costs", [{}, {"commission_bps": 3, "per_order": 1, "borrow_rate": 0.02}])
def test_at_the_break_even_cost_the_run_makes_nothing(frames, costs):
    first = run(frames, costs=costs)
    assert first.metrics["total_return"] > 0.5
    at_cost = run(frames, costs=costs | {"commission_bps": first.metrics["break_even_bps"]})
    assert at_cost.metrics["total_return"] == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("targets", ["A", "all"])
def test_the_closed_form_break_even_is_the_root_that_scipy_finds(frames, targets):
    result = run(frames, costs=ALL_COSTS, trading={"targets": targets})
    portfolio = result.portfolio
    hurdle = np.log1p(portfolio.cash_returns).sum()
    root = optimize.brentq(lambda c: np.log(portfolio.growth_at_cost(c)).sum() - hurdle, -0.1, 0.1)
    assert result.metrics["break_even_bps"] == pytest.approx(root * 1e4, rel=1e-5)


def test_after_a_change_of_costs_the_break_even_is_still_the_true_one(frames):
    config = write_config(frames, trading={"start": frames["A"].index[50].date()})
    trader.paper.step(config, as_of=frames["A"].index[300].date())
    unchanged = trader.backtest(config, db=None)
    changed = read_config(config, ["costs.commission_bps=20"])
    trader.paper.apply(changed)
    trader.paper.step(changed, as_of=frames["A"].index[-1].date())
    account = trader.load("account")
    assert account.metrics["costs_paid"] > 0
    assert account.metrics["break_even_bps"] == pytest.approx(
        unchanged.metrics["break_even_bps"], rel=0.005
    )


def test_figures_follow_a_cash_rate_series_and_another_benchmark(frames):
    dates = frames["A"].index
    bills = pd.DataFrame({"Close": np.linspace(1, 9, len(dates))}, dates)
    result = run(frames | {"BILL": bills}, costs={"cash_rate": "BILL"}, trading={"benchmark": "B"})
    days = result.equity.index.to_series().diff().dt.days
    cash = (days * bills["Close"].shift() / 100 / 365).dropna()
    assert result.metrics["sharpe"] == pytest.approx(empyrical.sharpe_ratio(result.returns - cash))
    other = run(frames, trading={"targets": "B"})
    assert result.benchmark.equals(other.benchmark)
    assert "for holding B" in result.page().verdict
    assert "Cash earns nothing" in repr(other)
    assert "Cash earns nothing" not in repr(result)


def test_flat_days_are_the_books_and_its_benchmark_is_not_called_buy_and_hold(frames):
    result = run(frames, trading={"targets": "all"}, positions={"sides": "long"})
    flat = result.signals.groupby("date")["signal"].max() == 0
    assert result.metrics["days_flat"] == flat.mean() < (result.signals["signal"] == 0).mean()
    assert "buy-and-hold" not in repr(result).lower()
    always = run(frames, trading={"targets": "all"}, model={"kind": "long"})
    assert result.metrics["always_long_hit_rate"] == pytest.approx(always.metrics["hit_rate"], 0.01)


def test_weekly_bars_are_called_weeks(frames):
    text = repr(run(frames, data={"frequency": "weekly"}, schedule={"window": 80}))
    assert "retrained every 10 weeks" in text
    assert " day" not in text


@pytest.mark.parametrize(
    ("costs", "advice"),
    [
        ({"slippage_bps": 20}, "positions.band_costs"),
        ({"per_share": 0.1}, "positions.band_costs"),
        ({"per_order": 300}, "positions.band"),
    ],
)
def test_the_advice_on_forecasts_smaller_than_their_cost_works(frames, costs, advice):
    (note,) = (note for note in run(frames, costs=costs).page().notes if "smaller than" in note)
    key, value = re.search(r"(\S+) = (\S+) stops", note).groups()
    assert key == advice
    cured = run(frames, costs=costs, positions={key.partition(".")[2]: float(value)})
    assert "smaller than" not in repr(cured)


def test_a_run_without_costs_says_so_and_shows_its_result_at_2_bp(frames):
    free, charged = run(frames), run(frames, costs={"commission_bps": 2})
    figures = free.summary["at_2bp"]
    assert figures == pytest.approx({name: charged.metrics[name] for name in figures}, rel=1e-3)
    assert "No trading costs" in repr(free)
    assert "At 2 bp" in repr(free)
    assert "At 2 bp" not in repr(charged)
    assert charged.metrics["costs_paid"] == pytest.approx(charged.trades["fee"].sum())


def test_buy_and_hold_reinvests_and_rebalances_monthly(frames):
    result = run(frames, trading={"targets": "all", "fill": "same-close"})
    adjusted = pd.DataFrame({name: frame["Adj Close"] for name, frame in frames.items()})
    month_ends = (
        adjusted.loc[result.pnl["date"][0] :].groupby(lambda day: (day.year, day.month)).last()
    )
    marks = pd.concat([adjusted.loc[[result.pnl["date"][0]]], month_ends])
    expected = (1 + marks.pct_change().mean(axis=1)).prod() - 1
    # Yahoo's adjustment reinvests at the close before the ex-date, ours on the day itself.
    assert result.summary["buy_and_hold"]["total_return"] == pytest.approx(expected, abs=1e-3)


def test_buy_and_hold_enters_at_the_strategys_first_fill():
    frames = simulate(dividends=False)
    result = run(frames)
    bought = frames["A"].loc[result.pnl["date"][1], "Open"]
    assert result.summary["buy_and_hold"]["total_return"] == pytest.approx(
        frames["A"]["Close"].iloc[-1] / bought - 1
    )


def test_pesaran_timmermann_matches_the_papers_formula_and_the_chi_squared_test():
    rng = np.random.default_rng(0)
    moves = rng.normal(0.2, 1, 400)
    calls = 0.2 * moves + rng.normal(0.3, 1, 400)
    n, x, y = 400, (calls > 0).mean(), (moves > 0).mean()
    star = x * y + (1 - x) * (1 - y)
    of_star = (
        (2 * y - 1) ** 2 * x * (1 - x)
        + (2 * x - 1) ** 2 * y * (1 - y)
        + 4 * x * y * (1 - x) * (1 - y) / n
    ) / n
    literal = ((calls * moves > 0).mean() - star) / np.sqrt(star * (1 - star) / n - of_star)
    statistic = pesaran_timmermann(calls, moves)
    assert statistic == pytest.approx(literal)
    table = pd.crosstab(calls > 0, moves > 0)
    assert statistic**2 * (n - 1) / n == pytest.approx(
        stats.chi2_contingency(table, correction=False).statistic
    )


def test_always_calling_a_rise_is_no_skill():
    assert np.isnan(
        direction_p_value(np.ones((100, 1)), np.random.default_rng(0).normal(1, 1, (100, 1)))
    )


@pytest.mark.parametrize(
    ("days", "words"), [(41, "No trades were made"), (46, "Too short to judge")]
)
def test_a_very_short_run_still_reads_sensibly(days, words):
    text = repr(run(simulate(days)))
    assert words in text
    assert "nan" not in text


def test_signals_too_small_for_a_share_are_not_counted_as_positions():
    config = quick(trading={"cash": 5}, positions={"whole_shares": True}, costs={"cash_rate": 0.5})
    result = trader.backtest(config, simulate(80), db=None)
    assert (result.metrics["days_flat"], result.metrics["calls"]) == (1, 0)
    printed = " ".join(str(result).split())
    assert f"No position followed {len(result.signals) - 1} signals" in printed
    assert f"{result.metrics['total_return']:+.1%} in interest" in printed
