import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import trader
from tests.fake_yahoo import FakeYahoo
from tests.markets import as_published, quick, simulate
from trader.core.errors import FeedError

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
