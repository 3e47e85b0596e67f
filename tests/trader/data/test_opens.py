from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trader
from tests.markets import quick, simulate, trading_days
from tests.shared import SHARED, needs_shared
from trader.data.bars import as_arrays
from trader.data.indices import named_as_index
from trader.data.opens import NextOpen, judge_opens


def run(frames, **sections):
    return trader.backtest(quick(**sections), frames, db=None)


def as_bars(frame):
    return as_arrays(frame[["Open", "Close"]].rename(columns=str.lower).assign(distribution=0.0))


def lagging_market(days, seed=0):
    """A follows B's last return overnight, but its quoted open shows only a third of the night."""
    rng = np.random.default_rng(seed)
    leader = rng.normal(0, 0.01, days)
    night = np.append(0, 0.5 * leader[:-1]) + rng.normal(0, 0.004, days)
    day = rng.normal(0, 0.01, days)
    close, dates = 100 * np.exp(np.cumsum(night + day)), trading_days(days)
    return {
        "A": pd.DataFrame({"Open": close / np.exp(day + 2 * night / 3), "Close": close}, dates),
        "B": pd.DataFrame({"Close": 100 * np.exp(leader.cumsum())}, dates),
    }


def bouncing_market(days, copied_share, seed=0):
    """Closes bounce between bid and ask, and some opens are the close before them."""
    rng = np.random.default_rng(seed)
    mid = 100 * np.exp(rng.normal(0, 0.004, 2 * days).cumsum()).reshape(days, 2)
    opens, close = mid[:, 0], mid[:, 1] * (1 + 0.005 * rng.choice([-1, 1], days))
    opens = np.where(rng.random(days) < copied_share, np.append(opens[0], close[:-1]), opens)
    return pd.DataFrame({"Open": opens, "Close": close}, trading_days(days, "2005-01-03"))


def test_indices_are_known_by_their_usual_names():
    indices = "^ABC $SPX .INX I:NDX N225 n225_daily Nikkei-225 wsj_SPX S&P500 FTSE_100 DAX HSI.INDX"
    others = "SPY DOW SPX.L DAX.DE EURUSD_mid SP500_ETF N225_futures COMP IBEX BTC-USD nasdaq_com_T"
    assert [name for name in indices.split() if not named_as_index(name)] == []
    assert [name for name in others.split() if named_as_index(name)] == []


@pytest.mark.parametrize(
    ("name", "stated", "is_index"),
    [
        ("N225", {}, True),
        ("X", {}, False),
        ("X", {"X": True}, True),
        ("DAX", {"DAX": False}, False),
    ],
)
def test_an_index_never_fills_at_its_open(name, stated, is_index):
    result = run(simulate(80, [name]), data={"index": stated})
    assert result.summary["fills"] == {"next-close" if is_index else "next-open": 1}
    assert result.panel.indices == [name] * is_index


def test_opens_that_lag_give_no_edge_under_any_name():
    result = run(lagging_market(1500), schedule={"window": 250, "retrain_every": 100})
    assert result.summary["fills"] == {"next-close": 1}
    assert result.metrics["sharpe_low"] < 0
    assert result.panel.indices == ["A"]
    assert "The opens of A (found on 2018-" in " ".join(result.summary["notes"])


def test_an_index_whose_lag_is_found_late_is_still_an_index():
    frames = simulate(1200, dividends=False)
    lagging = lagging_market(1200)["A"]
    frames["A"].iloc[700:, :2] = (
        lagging[700:] * frames["A"]["Close"].iloc[699] / lagging.iat[699, 1]
    )
    result = run({"A": frames["A"][["Open", "Close"]]}, model={"kind": "long"})
    assert (result.panel.next_open == NextOpen.LAGGING).mean() < 0.5
    assert result.panel.indices == ["A"]


@needs_shared
@pytest.mark.parametrize("name", ["wsj_SPX", "tradingview_epoch_SPX", "stooq_pl_wig20"])
def test_the_days_range_reveals_an_index_within_300_bars(name):
    bars = trader.read_price_file(SHARED / "data/exports" / f"{name}.csv")[name][:300]
    assert judge_opens(as_arrays(bars.assign(distribution=0.0)), False)[1][-1] == NextOpen.LAGGING


def test_honest_opens_are_seldom_distrusted():
    markets = (simulate(1500, seed=seed, lead=0.4)["A"] for seed in range(40))
    verdicts = np.array([judge_opens(as_bars(frame), False)[1] for frame in markets])
    assert (verdicts != NextOpen.REAL).mean() < 0.02


@pytest.mark.parametrize("share", [0.2, 0.4])
def test_copied_opens_do_not_earn_the_bounce(share):
    frame = bouncing_market(3000, share)
    result = run({"A": frame}, schedule={"window": 250, "retrain_every": 250})
    at_last_close = result.trades["price"] == frame["Close"].shift()[result.trades["date"]].values
    assert at_last_close.mean() < 0.002
    assert result.metrics["sharpe_low"] < 0


def test_an_old_panel_names_its_indices_and_its_leaks():
    frames = lagging_market(600) | {"C": bouncing_market(600, 0.4).set_axis(trading_days(600))}
    frames["B"] = frames["B"][::5]
    panel = run(frames, data={"delay": {"B": 0}}).panel
    opens = np.c_[frames["A"]["Open"], panel.open[:, 1], frames["C"]["Open"]]
    old = replace(panel, open=opens, next_open=0 * panel.next_open)
    assert (old.indices, old.leaks(["C"]), panel.leaks(["C"])) == (["A"], ["B", "C"], [])


@given(st.integers(0, 99), st.floats(0, 0.7), st.integers(1, 399))
def test_an_open_is_judged_by_the_past_and_never_used_against_that_judgement(seed, share, days):
    frame = bouncing_market(400, share, seed) if seed % 2 else lagging_market(400, seed)["A"]
    opens, verdicts = judge_opens(as_bars(frame), False)
    early_opens, early_verdicts = judge_opens(as_bars(frame[:days]), False)
    np.testing.assert_array_equal(early_opens, opens[:days])
    np.testing.assert_array_equal(early_verdicts, verdicts[:days])
    assert np.isnan(opens[1:][verdicts[:-1] != NextOpen.REAL]).all()


@needs_shared
@pytest.mark.parametrize("start", ["1990-01-01", "2005-01-01"])
def test_the_nikkei_under_another_name_gets_no_edge_from_its_open(start):
    frames = {
        name: pd.read_csv(SHARED / "data" / path, index_col=0, parse_dates=True)
        for name, path in (("EAST", "world/N225.csv"), ("WEST", "indices/GSPC.csv"))
    }
    result = run(frames, data={"start": start}, schedule={"window": 250, "retrain_every": 250})
    assert result.metrics["sharpe_low"] < 0
    assert result.panel.indices == ["EAST", "WEST"][: len(result.panel.indices)] != []
