import json
from dataclasses import asdict, replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies.records import Book, Market
from strategies.rules import Costs, Positions
from strategies.strategy import simulate

NAN = np.nan
DAILY = ("open", "close", "distribution", "closed", "suspended", "forecast")


def market(close, forecast, **columns):
    close = np.array(close, float).reshape(len(close), -1)
    given = {name: np.array(value).reshape(close.shape) for name, value in columns.items()}
    never = np.zeros(close.shape, bool)
    defaults = {"open": close, "distribution": 0 * close, "closed": never, "suspended": never}
    return Market(
        dates=[date(2024, 1, 1) + timedelta(day) for day in range(len(close))],
        symbols=list("ABCD")[: close.shape[1]],
        close=close,
        forecast=np.array(forecast, float).reshape(close.shape),
        returns=close[1:] / close[:-1] - 1,
        periods_per_year=252,
        **defaults | given,
    )


def run(days, fill="next-open", book=None, positions=None, paused=False, **costs):
    count = len(days.symbols)
    return simulate(
        days,
        book or Book.opened(1000.0, count),
        fill=fill,
        costs=Costs(**costs),
        positions=positions or Positions(),
        allocation=[1 / count] * count,
        paused=paused,
    )


def equity(ledger):
    return [day.equity for day in ledger.pnl]


@pytest.mark.parametrize(
    ("fill", "day", "price", "expected"),
    [
        ("same-close", 1, 100, [1000, 1100]),
        ("next-open", 2, 104, [1000, 1060]),
        ("next-close", 2, 110, [1000, 1000]),
    ],
)
def test_each_fill_trades_at_its_own_price_and_date(fill, day, price, expected):
    ledger = run(market([100, 110], [1, 1], open=[99, 104]), fill)
    assert [trade[:4] for trade in ledger.trades] == [(date(2024, 1, day), "A", 10, price)]
    assert equity(ledger) == expected


def test_a_same_close_order_on_the_last_bar_fills_and_pays_that_day():
    ledger = run(market([100, 100], [0, -1]), "same-close", commission_bps=10, per_order=2)
    assert ledger.pnl[-1].fees == pytest.approx(3)
    assert equity(ledger) == pytest.approx([1000, 997])


def test_a_gap_that_exceeds_the_cash_still_fills_a_whole_reversal():
    ledger = run(market([100, 100, 130], [-1, 1, 1], open=[100, 100, 130]))
    assert ledger.book.shares == [10]
    assert ledger.book.cash == -600


def test_an_open_that_is_no_price_falls_back_to_the_close():
    (trade,) = run(market([100, 110], [1, 1], open=[100, NAN])).trades
    assert (trade.price, trade.fill) == (110, "next-close")


def test_shorts_pay_distributions_and_borrow_and_earn_nothing_on_their_proceeds():
    days = market([100, 100], [-1, -1], distribution=[0, 2])
    last = run(days, "same-close", borrow_rate=0.365, cash_rate=0.0365).pnl[-1]
    assert (last.distributions, last.borrow, last.interest) == pytest.approx((-20, 1, 0.1))


def test_a_buyer_at_the_ex_date_open_gets_no_distribution():
    assert run(market([100, 98], [1, 1], distribution=[0, 2])).pnl[-1].distributions == 0


def test_an_order_waits_for_a_closed_market():
    (trade,) = run(market([100, 100, 105], [1, 1, 1], closed=[False, True, False])).trades
    assert (trade.date.day, trade.price) == (3, 105)


def test_a_suspended_position_is_closed_at_its_last_close():
    gone = [False, False, True]
    ledger = run(market([100, 90, 90], [1, 1, NAN], closed=gone, suspended=gone), "same-close")
    assert ledger.trades[-1][2:] == (-10, 90, 0, "last-close")


def test_ruin_closes_the_positions_and_stops():
    ledger = run(market([100, 150, 210, 50], [-1] * 4), "same-close")
    assert equity(ledger) == [1000, 500, -100]
    assert ledger.book.ruined
    assert (ledger.book.shares, ledger.signals[-1], ledger.trades[-1].fill) == ([0], [0], "ruin")


def test_a_paused_account_is_marked_but_sends_no_order():
    first = run(market([100], [1]), "same-close")
    later = run(market([120, 130], [-1, -1]), "same-close", first.book, paused=True)
    assert (later.trades, equity(later), later.signals) == ([], [1200, 1300], [[1], [1]])


def test_a_neutral_book_holds_equal_sides_and_is_flat_if_one_is_empty():
    forecasts = [[3, 2, 1, -1], [1, 2, 3, 4]]
    ledger = run(market([[10] * 4] * 2, forecasts), "same-close", positions=Positions(neutral=2))
    assert [trade.quantity for trade in ledger.trades[:3]] == [25, 25, -50]
    assert ledger.signals == [[1, 1, 0, -1], [0, 0, 0, 0]]


@given(
    seed=st.integers(0, 10_000),
    cut=st.integers(1, 29),
    fill=st.sampled_from(["next-open", "next-close", "same-close"]),
    rules=st.sampled_from([{}, {"band": 0.5}, {"neutral": 1}, {"drift": 0.02, "max_gross": 0.8}]),
)
def test_resuming_from_a_stored_book_changes_nothing(seed, cut, fill, rules):
    rng = np.random.default_rng(seed)
    close = 100 * np.exp(rng.normal(0, 0.03, (30, 3)).cumsum(axis=0))
    days = market(close, rng.normal(size=(30, 3)), closed=rng.random((30, 3)) < 0.1)
    terms = {
        "positions": Positions(**rules),
        "slippage_bps": 5,
        "borrow_rate": 0.1,
        "cash_rate": 0.05,
    }

    def part(rows):
        return replace(days, dates=days.dates[rows], **{n: getattr(days, n)[rows] for n in DAILY})

    whole, first = run(days, fill, **terms), run(part(slice(cut)), fill, **terms)
    stored = json.loads(json.dumps(asdict(first.book), default=str))
    second = run(part(slice(cut, None)), fill, Book(**stored | {"day": first.book.day}), **terms)
    assert (first.pnl + second.pnl, first.trades + second.trades) == (whole.pnl, whole.trades)
