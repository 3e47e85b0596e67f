import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import quick, simulate, trading_days
from tests.shared import SHARED, needs_shared


def judged(frames, **sections):
    config = quick(schedule={"window": 150, "retrain_every": 200}, **sections)
    return trader.backtest(config, frames, db=None)


@pytest.fixture(scope="module")
def bars():
    return simulate(700, "A", dividends=False)["A"][["Open", "Close"]]


def every_fifth(closes):
    return closes.where(np.arange(len(closes)) % 5 == 0)


def closes(series):
    return series.bfill().ffill().to_frame("Close")


def bouncing(bars):
    rng = np.random.default_rng(1)
    close = bars["Close"] * (1 + rng.choice([-0.01, 0.01], len(bars)))
    opened = close.shift().bfill() * rng.normal(1, 2e-4, len(bars))
    return {"A": pd.DataFrame({"Open": opened, "Close": close})}


CASES = {
    "smoothed": lambda bars: {"A": closes(bars["Close"].rolling(5).mean())},
    "are smoothed": lambda bars: {"A": bars.ewm(alpha=0.3).mean()},
    "stale": lambda bars: {
        "A": closes(every_fifth(bars["Close"]).ffill()),
        "B": closes(bars["Close"]),
    },
    "bid and ask": bouncing,
    "interpolated": lambda bars: {
        "A": bars,
        "B": closes(every_fifth(bars["Close"]).interpolate().round(4)),
    },
    "repeats values": lambda bars: {"A": bars, "B": closes(every_fifth(bars["Close"]))},
}


@pytest.mark.parametrize("pattern", CASES)
def test_a_random_walk_has_no_edge_however_it_was_recorded(bars, pattern):
    result = judged(CASES[pattern](bars), model={"lags": 4})
    assert result.summary["finding"] == "untradable"
    assert pattern in " ".join(str(result).split())


def test_a_real_lead_on_closes_alone_is_still_an_edge(bars):
    leader = simulate(700, "B", seed=1, dividends=False)["B"]["Close"]
    follower = bars["Close"] * leader.shift(2).bfill() ** 0.5
    result = judged({"A": closes(follower), "B": closes(leader)}, model={"lags": 2})
    assert result.summary["finding"] == "edge"


def two_markets(correlation, lead=(0, 0), days=700):
    """A and B move together by night and by day. A may also follow B's last day in each part."""
    common, own = np.random.default_rng(0).normal(size=(2, 2, days)) * [[0.006], [0.008]]
    moves = {"A": correlation * common + np.sqrt(1 - correlation**2) * own, "B": common}
    moves["A"][:, 1:] += np.outer(lead, common.sum(axis=0)[:-1])
    frames = {}
    for name, (night, session) in moves.items():
        close = 100 * np.cumprod((1 + night) * (1 + session))
        frames[name] = pd.DataFrame({"Open": close / (1 + session), "Close": close})
    return {name: frame.set_index(trading_days(days)) for name, frame in frames.items()}


@pytest.mark.parametrize("correlation", [0.9, -0.5])
@pytest.mark.parametrize("columns", [["Open", "Close"], ["Close"]])
def test_a_series_dated_a_day_early_is_no_edge_until_its_dates_are_declared(correlation, columns):
    frames = two_markets(correlation)
    frames["B"] = frames["B"][columns].shift(-1)[:-1]
    result = judged(frames)
    assert result.summary["finding"] == "untradable"
    assert "B seems to be dated too early" in result.page().verdict
    assert judged(frames, data={"delay": {"B": 1}}).summary["finding"] not in ("edge", "untradable")
    assert judged(frames, data={"delay": {"B": 0}}).summary["finding"] == "edge"
    assert trader.leads(quick(), frames).leads["timing"].tolist() == ["misdated"]


def test_closes_dated_two_days_early_are_no_edge():
    frames = {name: bars[["Close"]] for name, bars in two_markets(0.8).items()}
    frames["B"] = frames["B"].shift(-2)[:-2]
    assert judged(frames, model={"lags": 2}).summary["finding"] == "untradable"


def test_an_indicator_that_holds_tomorrows_return_is_no_edge():
    frames = two_markets(0.9)
    frames["B"] = frames["B"][["Close"]].pct_change().shift(-1)[:-1]
    assert judged(frames, data={"transform": {"B": "level"}}).summary["finding"] == "untradable"


@pytest.mark.parametrize(
    ("correlation", "lead", "columns"),
    [
        (0, (0, 0.5), ["Open", "Close"]),
        (0, (0, 0.5), ["Close"]),
        (0, (0.3, 0.3), ["Open", "Close"]),
        (0.6, (0.3, 0.3), ["Close"]),
    ],
)
def test_a_real_lead_is_not_taken_for_wrong_dates(correlation, lead, columns):
    frames = two_markets(correlation, lead)
    frames["B"] = frames["B"][columns]
    assert judged(frames).summary["finding"] == "edge"


@needs_shared
def test_bonds_dated_a_day_early_give_shares_no_edge():
    """Their correlation is too weak to look implausible."""
    spy, tlt = (
        pd.read_csv(SHARED / f"data/etfs/{name}.csv", index_col=0, parse_dates=True)["2010":"2017"]
        for name in ("SPY", "TLT")
    )
    assert judged({"SPY": spy, "TLT": tlt.shift(-1)[:-1]}).summary["finding"] == "untradable"
