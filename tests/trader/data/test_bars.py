import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import quick, simulate
from tests.shared import SHARED, needs_shared
from trader.data.files import read_price_file
from trader.data.files.reader import frame_series
from trader.data.screen import screen


def bars(frame, **options):
    (vendor,) = frame_series(frame, "A").values()
    return screen("A", vendor.bars, **options).bars


def table(**columns):
    return pd.DataFrame(columns, pd.bdate_range("2024-01-02", periods=3))


def test_a_step_in_the_adjustment_is_a_distribution():
    found = bars(table(close=[100, 99, 99.5], adj_close=[98.0001, 99.0001, 99.5]))
    assert found["distribution"].tolist() == pytest.approx([0, 2, 0], abs=1e-9 + 1e-3)
    assert found["distribution"].iloc[2] == 0


def test_rounding_to_cents_is_not_taken_for_distributions():
    frame = simulate(300)["A"]
    assert (
        (bars(frame.round(2))["distribution"] != 0).sum()
        == (bars(frame)["distribution"] != 0).sum()
        == 5
    )


def test_the_vendors_column_comes_before_the_steps():
    found = bars(table(close=[100, 99, 99], adj_close=[98, 99, 99], dividend=[0, 1.9, 0]))
    assert found["distribution"].tolist() == [0, 1.9, 0]


def test_dividends_beside_yfinances_adjusted_closes_are_not_paid_twice():
    frame = table(Close=[98, 99, 99], Dividends=[0, 2, 0], **{"Stock Splits": [0, 0, 0]})
    assert bars(frame)[["close", "distribution"]].T.values.tolist() == [[100, 99, 99], [0, 2, 0]]
    assert bars(frame, unadjusted=True)["close"].tolist() == [98, 99, 99]


@pytest.mark.parametrize(
    "columns",
    [
        {"close": [100, 51, 52], "split": [1, 2, 1]},
        {"close": [100, 51, 52], "adj_close": [50, 51, 52]},
        {
            "close": [100, 51, 52],
            "adj_close": [50, 51, 52],
            "split": [1, 2, 1],
            "dividend": [0, 0, 0],
        },
    ],
)
def test_a_split_that_the_closes_do_not_reflect_makes_no_return(columns):
    found = bars(table(**columns))
    assert found[["close", "distribution", "split_factor"]].T.to_numpy().tolist() == [
        [100, 102, 104],
        [0, 0, 0],
        [1, 2, 2],
    ]


def test_a_split_that_the_closes_already_reflect_is_not_applied_again():
    assert bars(table(close=[50, 51, 52], split=[0, 2, 0]))["close"].tolist() == [50, 51, 52]


@needs_shared
def test_spy_has_79_distributions_in_twenty_years():
    (vendor,) = read_price_file(SHARED / "data/etfs/SPY.csv").values()
    assert (screen("SPY", vendor).bars.loc["2004-11-18":, "distribution"] != 0).sum() == 79


def test_runs_on_two_share_bases_have_the_same_signals_values_and_equity():
    frames = simulate()
    before, after = (
        trader.backtest(
            quick(costs={"slippage_bps": 2}), frames | {"A": frames["A"] / split}, db=None
        )
        for split in (1, 3)
    )
    assert before.signals["signal"].equals(after.signals["signal"])
    values = [run.trades["quantity"] * run.trades["price"] for run in (before, after)]
    np.testing.assert_allclose(*values, rtol=1e-9)
    np.testing.assert_allclose(before.pnl["equity"], after.pnl["equity"], rtol=1e-9)
