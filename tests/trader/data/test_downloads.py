import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.fake_yahoo import FakeYahoo
from tests.markets import as_published, quick, simulate
from trader.config.reader import read_config
from trader.core.errors import FeedError, InputError
from trader.data.exchanges import sessions
from trader.data.sources import screened_listings

CONFIG = quick(data={"symbols": ["A", "B"]})


@pytest.fixture
def frames():
    return simulate()


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    return FakeYahoo().install(monkeypatch, tmp_path)


@pytest.fixture
def publish(yahoo, frames, set_clock):
    """Serve the history as it stood on the evening of a day, with A split from `split_day`."""

    def serve(row, split_day=None, time="23:00"):
        day = frames["A"].index[row]
        set_clock(f"{day.date()} {time}")
        for symbol, frame in frames.items():
            split = split_day if symbol == "A" else None
            served = as_published(frame, day, split, list_dividends=True)
            served.columns = ["open", "close", "adj_close", "dividend"]
            splits = {split: 2.0} if split is not None else None
            yahoo.set(symbol, served, splits=splits)

    return serve


def test_later_runs_fetch_only_what_is_new(yahoo, publish):
    publish(150)
    first = trader.backtest(CONFIG)
    yahoo.requests.clear()
    assert trader.backtest(CONFIG).metrics == first.metrics
    assert yahoo.requests == []
    publish(170)
    assert len(trader.backtest(CONFIG).pnl) == len(first.pnl) + 20
    assert min(request.start for request in yahoo.requests) > date(2018, 6, 1)


def test_a_bar_counts_only_after_its_exchange_has_closed(publish):
    publish(150, time="19:00")
    assert trader.backtest(CONFIG).summary["last_day"] == "2018-08-06"
    publish(150, time="20:30")
    assert trader.backtest(CONFIG).summary["last_day"] == "2018-08-07"


def test_a_split_and_a_dividend_between_downloads_change_nothing_earlier(cli, publish, frames):
    publish(130)
    before = trader.backtest(CONFIG)
    publish(199, split_day=frames["A"].index[160])
    after = trader.backtest(CONFIG)
    assert after.cached_fits == before.fits
    for name in ("signals", "trades", "pnl"):
        old = before.table(name)
        pd.testing.assert_frame_equal(after.table(name)[: len(old)], old, check_exact=True)
    truth = trader.backtest(quick(), frames, db=None)
    assert after.prices["distribution"][260:].sum() > 0
    np.testing.assert_allclose(after.prices["change"], truth.prices["change"], atol=1e-6)
    assert "No revisions" in cli("data", "revisions").out


@pytest.mark.parametrize("failure", ["rate-limit", "outage", "offline", "empty", "unknown"])
def test_a_failed_update_is_never_a_shorter_backtest(yahoo, publish, failure):
    publish(150)
    stored = trader.backtest(CONFIG)
    publish(170)
    yahoo.fail(failure, times=99)
    with pytest.raises(FeedError, match=r"stored up to 2018-08-07.*data\.offline"):
        trader.backtest(CONFIG)
    for data in ({"offline": True}, {"end": "2018-08-07"}):
        assert trader.backtest(CONFIG | {"data": CONFIG["data"] | data}).metrics == stored.metrics


def test_a_revision_is_listed_and_used_only_once_adopted(cli, publish, frames):
    publish(150)
    first = trader.backtest(CONFIG)
    frames["B"].iloc[147, 1:] *= 1.02
    publish(155)
    kept = trader.backtest(CONFIG)
    (revision,) = json.loads(cli("data", "revisions", "--json").out)
    assert (revision["symbol"], revision["date"], revision["status"]) == (
        "B",
        "2018-08-02",
        "pending",
    )
    assert kept.signals[: len(first.signals)].equals(first.signals)
    assert "Adopted 1 revision" in cli("data", "adopt", "B").out
    adopted = trader.backtest(CONFIG)
    assert revision["new"] in adopted.prices["close"].tolist()
    assert revision["old"] in trader.load(first.run).prices["close"].tolist()
    assert "No revision of B" in cli("data", "adopt", "B", code=2).err


def test_a_paper_account_on_yahoo_equals_its_backtest_through_a_split(publish, frames):
    config = CONFIG | {"name": "live", "trading": {"start": frames["A"].index[140].date()}}
    split_day = frames["A"].index[146]
    for row in range(140, 152):
        publish(row, split_day if row >= 146 else None)
        assert len(trader.paper.step(config).days) == 1
    pd.testing.assert_frame_equal(
        trader.load("live").pnl, trader.backtest(config).pnl, check_exact=True
    )


def fetch(symbol, live_from=None, **data):
    settings = read_config({"data": {"symbols": [symbol], **data}}).settings()
    with Database("trader.db") as database:
        return screened_listings(settings, database, live_from=live_from)[symbol]


@pytest.mark.parametrize(
    ("exchange", "timezone", "kind", "closes_at"),
    [
        ("CXI", "America/Chicago", "INDEX", "15:00"),
        ("LSE", "Europe/London", "EQUITY", "16:30"),
        ("EBS", "Europe/Zurich", "EQUITY", "17:30"),
        ("OSA", "Asia/Tokyo", "INDEX", "15:30"),
        ("SHH", "Asia/Shanghai", "INDEX", "15:00"),
    ],
)
def test_a_delayed_close_is_waited_for(yahoo, set_clock, exchange, timezone, kind, closes_at):
    closes = pd.Series(100.0 + np.arange(5), pd.bdate_range("2025-03-03", periods=5))
    yahoo.set("X", closes, exchange=exchange, timezone=timezone, kind=kind)
    closed = pd.Timestamp(f"2025-03-07 {closes_at}", tz=timezone).tz_convert(None)
    for minutes, days in ((21, 4), (46, 5)):
        set_clock(closed + pd.Timedelta(minutes=minutes))
        assert fetch("X").bars["close"].tolist() == closes[:days].tolist()
    assert fetch("X", offline=True).is_index == (kind == "INDEX")


@pytest.mark.parametrize(
    ("symbol", "exchange", "kind", "settled"),
    [("GC=F", "CMX", "FUTURE", "close"), ("EURUSD=X", "CCY", "CURRENCY", "open")],
)
def test_a_close_that_is_rewritten_next_day_is_not_stored_until_then(
    cli, yahoo, set_clock, frames, symbol, exchange, kind, settled
):
    bars = frames["A"].rename(columns=str.lower)[["open", "close"]]
    for row in range(100, 104):
        day = bars.index[row]
        set_clock(day + pd.Timedelta(hours=25))
        yahoo.set(symbol, bars[: row + 1], exchange=exchange, kind=kind)
        assert fetch(symbol, live_from=day.date()).bars.index[-1] == day
        assert fetch(symbol).bars["close"].tolist() == bars[settled][:row].tolist()
    assert "No revisions" in cli("data", "revisions").out


@pytest.mark.parametrize("calendar", ["CMES", "IEPA"])
def test_a_us_holiday_is_no_day_for_futures(calendar):
    days = sessions(calendar, date(2025, 1, 17), date(2025, 1, 21))
    assert days.day.tolist() == [17, 21]


@pytest.mark.parametrize("factor", [10, 0.01])
@pytest.mark.parametrize("row", [60, 150])
def test_a_refused_bar_is_not_stored_so_its_correction_is_used(publish, frames, factor, row):
    truth = trader.backtest(quick(), {name: each[:151] for name, each in frames.items()}, db=None)
    good = frames["A"].copy()
    frames["A"].iloc[row, 1:] *= factor
    publish(150)
    with pytest.raises(InputError, match=f"A on {good.index[row].date()}"):
        trader.backtest(CONFIG)
    frames["A"] = good
    publish(150)
    np.testing.assert_allclose(trader.backtest(CONFIG).pnl["equity"], truth.pnl["equity"], 1e-5)


def test_a_suspect_before_the_start_is_stored_and_refused_when_it_is_read(yahoo, publish, frames):
    days = frames["A"].index
    frames["A"].iloc[20] *= 10
    publish(150)
    assert fetch("A", start=days[30].date()).suspects == []
    stored = fetch("A", offline=True)
    assert (stored.bars.index[-1], stored.suspects[0].first) == (days[150], days[20].date())
    declared = fetch("A", offline=True, declare={"A": {days[20].date(): "bad"}})
    assert (declared.suspects, len(declared.bars)) == ([], 150)


def test_the_store_keeps_halts_ranges_and_volumes(yahoo, set_clock):
    days = pd.bdate_range("2025-03-03", periods=5)
    bars = pd.DataFrame({"close": [99.0, 100, 100, 100, 101], "volume": [5.0, 6, 0, 0, 7]}, days)
    yahoo.set("X", bars.assign(high=bars["close"] + bars["volume"] / 10))
    set_clock("2025-03-08")
    for listing in (fetch("X"), fetch("X", offline=True)):
        assert listing.halts.tolist() == days[2:4].tolist()
        assert listing.bars[["high", "volume"]].to_numpy().tolist() == [
            [99.5, 5],
            [100.6, 6],
            [101.7, 7],
        ]
