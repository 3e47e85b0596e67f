import json
from dataclasses import asdict, replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from strategies.outlook import StoredOutlook
from strategies.records import Book, Market
from strategies.rules import Costs, Positions, Rules
from strategies.simulation import simulate

NAN = np.nan
WHOLE_SPAN = ("symbols", "periods_per_year", "corrections", "returns", "changes")


def market(close, forecast, fill="next-open", closed=None, cash_rate=0.0, **columns):
    close = np.array(close, float).reshape(len(close), -1)
    given = {name: np.array(value).reshape(close.shape) for name, value in columns.items()}
    never = np.zeros(close.shape, bool)
    defaults = {"open": close, "distribution": 0 * close, "split_factor": 1 + 0 * close}
    arrays = defaults | {"suspended": never, "fills_at_close": never} | given
    price = np.where(np.isnan(arrays["open"]) | (fill != "next-open"), close, arrays["open"])
    returns = close[1:] / close[:-1] - 1
    return Market(
        dates=[date(2024, 1, 1) + timedelta(day) for day in range(len(close))],
        symbols=list("ABCD")[: close.shape[1]],
        close=close,
        fill_price=np.where(
            never if closed is None else np.reshape(closed, close.shape), NAN, price
        ),
        forecast=np.array(forecast, float).reshape(close.shape),
        rebalances=[True] * len(close),
        cash_return=[cash_rate / 365] * len(close),
        returns=returns,
        changes=returns,
        periods_per_year=252,
        **arrays,
    )


def run(days, fill="next-open", book=None, positions=None, paused=False, every_day=True, **costs):
    count = len(days.symbols)
    rules = Rules(fill, Costs(**costs), Positions(**positions or {}), [1 / count] * count, paused)
    outlook = StoredOutlook(days, rules, days.symbols)
    return simulate(outlook, book or Book.opened(1000.0, count), keep_books=every_day)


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
    ledger = run(market([100, 110], [1, 1], fill, open=[99, 104]), fill)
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
    days = market([100, 100], [-1, -1], cash_rate=0.0365, distribution=[0, 2])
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
    ledger = run(market([[10] * 4] * 2, forecasts), "same-close", positions={"neutral": 2})
    assert [trade.quantity for trade in ledger.trades[:3]] == [25, 25, -50]
    assert ledger.signals == [[1, 1, 0, -1], [0, 0, 0, 0]]


def test_whole_shares_are_whole_after_a_split_and_pay_for_each_real_share():
    days = market([300, 300], [1, -1], split_factor=[1, 1.5])
    ledger = run(days, "same-close", positions={"whole_shares": True}, per_share=0.1)
    # 3 shares become 4.5 at 200 each, and 999.70 of equity sells 4 of those short.
    assert [book.shares[0] for book in ledger.books] == pytest.approx([3, -4 / 1.5])
    assert [trade.fee for trade in ledger.trades] == pytest.approx([0.3, 0.85])


def test_the_minimum_applies_to_the_commission_and_not_to_other_charges():
    costs = {"per_share": 0.01, "commission_bps": 1, "slippage_bps": 10, "per_order": 2}
    fees = [
        run(market([100], [1]), "same-close", min_commission=least, **costs).trades[0].fee
        for least in (0.1, 5)
    ]
    assert fees == pytest.approx([0.2 + 1 + 2, 5 + 1 + 2])


def test_a_stop_loss_counts_from_the_fill_and_comes_back_after_the_cool_off():
    days = market([100, 105, 99.1, 99, 120, 120, 120], [1] * 7, open=[100, 110, 99, 99, 98, 1, 120])
    ledger = run(days, positions={"stop_loss": 0.0999, "cool_off": 2})
    assert ledger.signals == [[1], [1], [1], [0], [0], [1], [1]]
    assert [trade.price for trade in ledger.trades] == [110, 98, 120]
    assert [stop[:2] for stop in ledger.stops] == [(date(2024, 1, 4), "A")]


@pytest.mark.parametrize(("side", "close", "stopped"), [(1, 80, False), (-1, 92, True)])
def test_a_stop_loss_counts_distributions(side, close, stopped):
    days = market([100, close], [side] * 2, distribution=[0, 20])
    assert bool(run(days, "same-close", positions={"stop_loss": 0.1}).stops) == stopped


def test_the_cut_off_measures_a_new_drawdown_from_the_day_of_return():
    days = market([100, 120, 107, 50, 50, 46, 44], [1] * 7)
    ledger = run(days, "same-close", positions={"max_drawdown": 0.1, "cool_off": 2})
    assert ledger.signals == [[1], [1], [0], [0], [1], [1], [0]]
    assert equity(ledger) == pytest.approx([1000, 1200, 1070, 1070, 1070, 984.4, 941.6])


def test_a_stop_that_is_added_to_an_old_book_counts_from_then_and_is_forgotten_when_removed():
    old = {"cash": 0.0, "shares": [10.0], "marks": [100.0], "signals": [1], "pending": [None]}
    days = market([60, 57, 53], [1] * 3)
    ledger = run(days, "same-close", Book(**old), {"stop_loss": 0.1, "max_drawdown": 0.1})
    assert ledger.signals == [[1], [1], [0]]
    after = run(market([50], [1]), "same-close", ledger.book)
    assert after.signals == [[1]]
    assert (after.book.entry_prices, after.book.cut_off_days) == ([], 0)


def test_between_rebalancing_days_a_position_can_only_be_closed():
    days = replace(
        market([100] * 5, [1, -1, NAN, -1, -1]), rebalances=[True, False, False, False, True]
    )
    assert run(days, "same-close").signals == [[1], [1], [0], [0], [-1]]


def test_a_correction_is_booked_as_a_distribution_on_its_day():
    days = replace(market([100] * 3, [1] * 3), corrections={date(2024, 1, 2): -7.0})
    ledger = run(days, "same-close")
    assert [day.distributions for day in ledger.pnl] == [0, -7, 0]
    assert equity(ledger) == [1000, 993, 993]


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (Positions, {"weights": {"A": 1e308}}),
        (Positions, {"max_gross": 1e308}),
        (Positions, {"volatility_window": 10**30}),
        (Positions, {"full_size_at": 1e-320}),
        (Positions, {"rebalance_every": 10**6}),
        (Positions, {"rebalance_every": True}),
        (Costs, {"per_order": 1e308}),
        (Costs, {"per_share": 1e308}),
        (Costs, {"min_commission": 1e308}),
        (Costs, {"cash_rate": 4}),
        (Costs, {"cash_rate": "4%"}),
        (Costs, {"cash_rate": NAN}),
    ],
    ids=str,
)
def test_a_value_that_would_overflow_or_mislead_is_refused(table, values):
    with pytest.raises(ValueError, match=next(iter(values))):
        table(**values)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    cut=st.integers(1, 29),
    fill=st.sampled_from(["next-open", "next-close", "same-close"]),
    rules=st.sampled_from(
        [
            {"band": 0.5},
            {"neutral": 1, "whole_shares": True},
            {"drift": 0.02, "max_gross": 0.8},
            {"stop_loss": 0.03, "max_drawdown": 0.04, "cool_off": 3},
        ]
    ),
)
def test_resuming_from_a_stored_book_changes_nothing(seed, cut, fill, rules):
    rng = np.random.default_rng(seed)
    close = 100 * np.exp(rng.normal(0, 0.03, (30, 3)).cumsum(axis=0))
    days = market(close, rng.normal(size=(30, 3)), fill, rng.random((30, 3)) < 0.1, 0.05)
    terms = {"positions": rules, "slippage_bps": 5, "borrow_rate": 0.1, "cash_rate": 0.05}

    def part(rows):
        daily = {name: each for name, each in vars(days).items() if name not in WHOLE_SPAN}
        return replace(days, **{name: each[rows] for name, each in daily.items()})

    whole, first = run(days, fill, **terms), run(part(slice(cut)), fill, **terms)
    assert first.book == whole.books[cut - 1]
    stored = json.loads(json.dumps(asdict(first.book), default=str))
    second = run(part(slice(cut, None)), fill, Book(**stored | {"day": first.book.day}), **terms)
    assert (first.pnl + second.pnl, first.trades + second.trades) == (whole.pnl, whole.trades)


@given(
    seed=st.integers(0, 10_000),
    fill=st.sampled_from(["next-open", "same-close"]),
    periodic=st.booleans(),
    rules=st.sampled_from(
        [{}, {"band": 1}, {"band": 1, "inside_band": "flat", "sides": "short"}, {"drift": 0.1}]
    ),
)
def test_skipping_the_days_without_a_decision_changes_nothing(seed, fill, periodic, rules):
    rng = np.random.default_rng(seed)
    close = 100 * np.exp(rng.normal(0, 0.3, (40, 2)).cumsum(axis=0))  # wild enough to ruin some
    forecast = rng.choice([-2, -1, 0, 0.5, 2, NAN], (14, 2)).repeat(3, axis=0)[:40]
    days = market(close, forecast, fill, rng.random((40, 2)) < 0.1, 0.05)
    days = replace(days, rebalances=(rng.random(40) < (0.3 if periodic else 1)).tolist())
    slow, quick = (
        run(days, fill, positions=rules, every_day=every_day, slippage_bps=5, cash_rate=0.05)
        for every_day in (True, False)
    )
    assert replace(slow, books=[]) == quick
