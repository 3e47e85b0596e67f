import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import trader
from benchmarks.calibration import market
from tests.markets import quick, simulate, write_config
from trader.analysis import significance
from trader.analysis.alpha import untimed, z_score
from trader.analysis.performance import sharpe_terms
from trader.core.versions import library_versions

FORMAT_0001 = Path(__file__).parents[2] / "storage" / "formats" / "0001.db.gz"


@pytest.fixture(scope="module")
def led():
    return market(0, days=700, lead=0.4)


def run(frames, db=None, **sections):
    return trader.backtest(quick(**sections), frames, db=db)


def finding(frames, **sections):
    return run(frames, **sections).summary["finding"]


def test_alpha_is_the_return_above_holding_the_average_weight(led):
    """With daily resizing at the close, the weights are those that were chosen."""
    result = run(
        led,
        trading={"fill": "same-close", "targets": "all"},
        positions={"drift": 0, "sides": "long"},
        costs={"slippage_bps": 3},
    )
    moves = pd.DataFrame({name: bars["Close"] for name, bars in led.items()}).pct_change()
    held, moves = result.weights[:-1].to_numpy(), moves.loc[result.returns.index].to_numpy()
    costs = (held * moves).sum(axis=1) - result.returns.to_numpy()
    gains = 252 * (((held - held.mean(axis=0)) * moves).sum(axis=1) - costs)
    assert result.metrics["alpha"] == pytest.approx(gains.mean(), rel=1e-6)
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    assert result.metrics["alpha_low"] == pytest.approx(low, abs=0.002)
    # The other end is that of each weight above its past average, times its return above the rest.
    timing = sum(
        (held[day] - held[: day + 1].mean(axis=0)) @ (moves[day] - moves[day + 1 :].mean(axis=0))
        for day in range(len(held) - 1)
    )
    without_hindsight = 252 * (timing - costs.sum()) / len(held)
    assert result.metrics["alpha_high"] == pytest.approx(
        without_hindsight + (high - low) / 2, abs=0.004
    )


def test_buying_after_falls_has_no_alpha_on_a_random_walk():
    """Against the plain average weight, it would pass 8 times in 100."""
    moves = np.random.default_rng(0).normal(0.05, 1, (500, 2000))
    below_trend = (np.cumsum(moves - 0.05, axis=0) - (moves - 0.05) < 0).astype(float)
    gains = (below_trend - untimed(below_trend)) * moves
    assert np.mean([z_score(column) > 1.96 for column in gains.T]) < 0.035


def test_a_planted_lead_is_an_edge_only_where_it_can_be_traded(led):
    assert finding(led) == "edge"
    assert finding(led, trading={"fill": "same-close"}) == "untradable"
    assert finding(led, costs={"slippage_bps": 30}) == "costs"


def test_an_index_has_no_edge_even_at_its_next_close():
    returns = np.random.default_rng(0).normal(0, 0.01, (700, 2))
    returns[2:, 0] += 0.5 * returns[:-2, 1]
    closes = pd.DataFrame(100 * (1 + returns).cumprod(axis=0), pd.bdate_range("2010", periods=700))
    found = [
        finding(closes.set_axis([name, "B"], axis=1), model={"lags": 2}) for name in ("A", "^A")
    ]
    assert found == ["edge", "untradable"]


@pytest.mark.parametrize(
    "costs",
    [{}, {"per_order": 1}, {"slippage_bps": 0.1}, {"per_share": 1e-4}, {"min_commission": 1}],
)
def test_a_token_cost_does_not_turn_off_the_2_bp(led, costs):
    calm = {name: 100 * (bars / 100) ** 0.05 for name, bars in led.items()}
    result = run(calm, costs=costs)
    assert result.metrics["sharpe_low"] > 0
    assert result.summary["finding"] == "costs"
    charged = run(calm, costs={"slippage_bps": 2})
    assert result.metrics["alpha"] == pytest.approx(charged.metrics["alpha"], abs=1e-4)


@pytest.mark.parametrize("kind", ["long", "var"])
@pytest.mark.parametrize(
    "positions",
    [
        {"sides": "long"},
        {"sides": "long", "weights": {"S0": 3}},
        {"sides": "long", "volatility": 0.2},
        {"sides": "long", "stop_loss": 0.03, "cool_off": 5},
        {"sizing": "forecast"},
    ],
)
def test_drift_is_exposure_however_it_is_held(kind, positions):
    rising = market(2, days=700, drift=0.002)
    result = run(rising, model={"kind": kind}, schedule={"window": 120}, positions=positions)
    assert result.metrics["sharpe_low"] > 0
    assert result.summary["finding"] == "exposure"


def test_long_one_fund_and_short_another_is_exposure():
    frames = {"UP": market(0, drift=0.003)["S0"], "DOWN": market(1, drift=-0.003)["S0"]}
    result = run(frames, trading={"targets": "all"}, schedule={"window": 120})
    assert result.metrics["sharpe_advantage_low"] > 0
    assert result.summary["finding"] == "exposure"


@pytest.mark.parametrize("targets", ["BILL", "all"])
def test_a_bill_fund_is_no_edge_even_when_its_yield_can_be_timed(targets):
    frames = market(3, days=1000)
    dates = frames["S0"].index
    accrued = np.where(np.arange(1000) // 250 % 2, 0.09 / 252, -0.01 / 252)
    closes = 100 * np.cumprod(1 + accrued + np.random.default_rng(0).normal(0, 1e-4, 1000))
    frames = {
        "BILL": pd.DataFrame({"Close": closes}, dates),
        "S0": 100 * (frames["S0"] / 100) ** 0.01,
    }
    result = run(frames, trading={"targets": targets})
    assert result.metrics["sharpe"] > 3
    assert result.summary["finding"] == "exposure"
    assert "Cash earns nothing here, which flatters BILL" in repr(result)


def test_a_negative_cash_rate_gives_shorts_no_alpha(led):
    plain, negative = (run(led, costs={"cash_rate": rate}).metrics["alpha"] for rate in (0, -0.5))
    assert negative == pytest.approx(plain, abs=0.01)


def test_a_few_lucky_days_prove_nothing():
    lucky = np.zeros(5000)
    lucky[:3] = 0.2
    assert z_score(lucky) == pytest.approx(np.sqrt(3))


def test_six_weeks_and_five_years_get_different_words():
    assert run(market(0, days=70)).page().verdict.startswith("Too short to judge, at 30 days.")
    result = run(market(4, days=5 * 252 + 41))
    assert result.summary["detectable_sharpe"] == pytest.approx((1.96 + 0.8416) / np.sqrt(5), 1e-3)
    assert (
        "reliably detect only an edge with a Sharpe ratio of 1.3 or more" in result.page().verdict
    )


def test_the_paired_test_fires_2_or_3_times_in_100_and_ignores_leverage():
    rng = np.random.default_rng(0)
    common, own, other = rng.standard_t(5, (3, 500, 2000))
    terms = sharpe_terms(3 * (0.1 + common + own)) - sharpe_terms(0.1 + common + other)
    assert np.mean([z_score(column) > 1.96 for column in terms.T]) == pytest.approx(0.025, abs=0.01)


def test_an_account_watched_for_ten_years_is_rarely_fooled():
    days = np.arange(1, 2521)
    scores = np.random.default_rng(0).normal(size=(1000, 2520)).cumsum(axis=1) / np.sqrt(days)
    reach = [significance.interval_reach(day, 252, watched=True) for day in days]
    assert 0.003 < (scores > reach).any(axis=1).mean() <= 0.025
    assert (scores > 1.96).any(axis=1).mean() > 0.2


@given(st.integers(1, 10**4), st.sampled_from([12, 52, 252]), st.booleans(), st.integers(1, 10**6))
def test_the_p_value_and_the_interval_agree(periods, year, watched, trials):
    terms = {"watched": watched, "trials": trials}
    reach = significance.interval_reach(periods, year, **terms)
    assert significance.p_value(reach, periods, year, **terms) == pytest.approx(0.05, rel=1e-6)


def test_trials_are_all_distinct_runs_on_overlapping_dates_and_outlive_deletion(cli):
    frames = market(0, days=700, lead=0.28)
    first = run(frames, "trader.db", data={"end": "2011-12-30"})
    assert (first.summary["finding"], first.summary["trials"]) == ("edge", 1)
    run(frames, "trader.db", data={"end": "2011-12-30"}, name="again")
    run(frames, "trader.db", trading={"start": "2012-01-02"})
    assert trader.load(first.run).summary["trials"] == 1
    others = {f"X{seed}": market(seed + 1, days=90)["S0"] for seed in range(30)}
    search = trader.sweep(
        quick(model={"kind": "long"}), others, vary={"trading.targets": [*others]}
    )
    cli("db", "delete", search.run)
    shown = json.loads(cli("show", first.run, "--json").out)
    assert (shown["finding"], shown["trials"]) == ("luck", 31)
    assert "luck does as well in the best of the 31 trials" in trader.load(1).page().verdict
    assert trader.runs()["finding"][0] == "luck"


def test_an_account_is_a_trial_and_has_wider_intervals_than_its_backtest(cli):
    frames = simulate(300, lead=0.6)
    config = write_config(frames, trading={"start": frames["A"].index[50].date()})
    trader.paper.step(config, as_of=frames["A"].index[-1].date())
    account = json.loads(cli("paper", "status", config, "--json").out)
    assert (account["finding"], account["trials"]) == ("edge", 1)
    backtest = trader.backtest(config)
    assert backtest.summary["trials"] == 2
    assert account["metrics"]["alpha"] == pytest.approx(backtest.metrics["alpha"])
    for bound in ("alpha_low", "sharpe_low"):
        assert account["metrics"][bound] < backtest.metrics[bound]


def test_runs_of_the_first_release_are_judged_and_keep_their_figures(cli):
    Path("trader.db").write_bytes(gzip.decompress(FORMAT_0001.read_bytes()))

    def stored():
        with closing(sqlite3.connect("trader.db")) as connection:
            rows = connection.execute("SELECT id, summary FROM runs WHERE kind != 'paper'")
            return {run_id: json.loads(summary) for run_id, summary in rows}

    before = stored()
    shown = {run_id: json.loads(cli("show", run_id, "--json").out) for run_id in before}
    for run_id, summary in before.items():
        assert shown[run_id]["finding"] in trader.analysis.wording.FINDINGS
        assert shown[run_id]["trials"] > 1
        assert summary.get("metrics", {}).items() <= shown[run_id].get("metrics", {}).items()
        assert cli("show", run_id).out
        if "metrics" in summary:
            old = trader.load(run_id)
            flat = (old.signals["signal"] == 0).groupby(old.signals["date"]).all().mean()
            assert f"Time flat {flat:.1%}" in " ".join(str(old).split())
    assert stored() == before

    run(market(0, days=60), "trader.db")
    for run_id, summary in stored().items():
        assert ("evidence" in summary) == ("metrics" in summary)
        if run_id in shown:
            assert json.loads(cli("show", run_id, "--json").out) == shown[run_id]


def test_repeating_a_run_of_the_first_release_adds_no_trial(monkeypatch):
    monkeypatch.setitem(library_versions(), "vartrader", "9.0")
    Path("trader.db").write_bytes(gzip.decompress(FORMAT_0001.read_bytes()))
    old = trader.load(trader.runs(cells=True, where="kind=cell")["run"][0])
    again = trader.backtest(old.settings, old.prices)
    assert again.summary["trials"] == old.summary["trials"]
    other = trader.backtest(old.settings.changed("costs", slippage_bps=7), old.prices)
    assert other.summary["trials"] == old.summary["trials"] + 1


def test_a_run_whose_every_fit_failed_is_an_error(cli):
    Path("broken.py").write_text(
        "class Broken:\n"
        "    def fit(self, returns):\n"
        "        raise ValueError('singular')\n"
        "    def forecast(self, fit, returns):\n"
        "        return fit\n"
    )
    config = write_config(simulate(100), model={"kind": "broken.py:Broken"})
    assert "Every fit failed" in cli("backtest", config, "--jobs", 1, code=2).err
    swept = cli("sweep", config, "--vary", "schedule.window=20,30", "--jobs", 1, code=2)
    assert "Every fit failed" in swept.err
    assert trader.runs(cells=True).empty


@pytest.mark.parametrize(("z", "expected"), [(1.9, "luck"), (1.0, "costs")])
def test_costs_that_only_tip_a_close_result_did_not_eat_it(led, z, expected):
    summary = run(led).summary
    summary["evidence"] |= {"z": z, "z_before_costs": 2.0}
    assert trader.analysis.verdict.judge(summary, 1)["finding"] == expected
