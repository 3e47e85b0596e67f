"""The real yfinance code, run against a fake transport."""

import socket
from datetime import date

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
import yfinance

from tests.fake_yahoo import FakeYahoo
from trader.core.errors import FeedError
from trader.data.files.bars import BAR_COLUMNS
from trader.data.yahoo import BACK_OFF_SECONDS, CALENDARS, download

DAYS = pd.bdate_range("2024-03-04", periods=10)
CLOSES = pd.Series(100 + np.arange(10) / 3, DAYS)


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    def refuse(*_):
        pytest.fail("A test tried to reach the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    fake = FakeYahoo().install(monkeypatch, tmp_path)
    fake.set("SPY", CLOSES)
    return fake


def test_bars_arrive_unadjusted_with_their_events_in_one_request(yahoo):
    bars = pd.DataFrame({"open": CLOSES - 1, "close": CLOSES, "adj_close": CLOSES / 2, "volume": 7})
    yahoo.set(
        "FUND",
        bars,
        dividends={DAYS[2]: 0.5, DAYS[3]: 0.125},
        capital_gains={DAYS[2]: 0.25, DAYS[3]: 1.0},
        splits={DAYS[6]: 4},
    )
    got = download("FUND").bars
    assert list(got) == BAR_COLUMNS
    assert (got.dtypes == "float64").all()
    assert (got.index.name, got.index.tolist()) == ("date", DAYS.tolist())
    assert (got[list(bars)].to_numpy() == bars.to_numpy()).all()
    assert got["dividend"].tolist() == [0, 0, 0.5, 1.125, 0, 0, 0, 0, 0, 0]
    assert got["split"].tolist() == [0, 0, 0, 0, 0, 0, 4, 0, 0, 0]
    assert len(yahoo.requests) == 1


def test_whole_history_reaches_back_more_than_99_years(yahoo):
    yahoo.set("^GSPC", CLOSES.set_axis(pd.bdate_range("1925-01-05", periods=10)), kind="INDEX")
    assert download("^GSPC").bars.index[0] == pd.Timestamp("1925-01-05")


@pytest.mark.parametrize(
    ("exchange", "timezone", "opens", "kind", "currency", "calendar"),
    [
        ("NMS", "America/New_York", "09:30", "EQUITY", "USD", "XNYS"),
        ("OSA", "Asia/Tokyo", "09:00", "INDEX", "JPY", "XTKS"),
        ("ASX", "Australia/Sydney", "10:00", "EQUITY", "AUD", "XASX"),
        ("FGI", "Europe/London", "08:00", "INDEX", "GBP", "XLON"),
        ("CCY", "Europe/London", "00:00", "CURRENCY", "USD", "24/5"),
        ("CCC", "UTC", "00:00", "CRYPTOCURRENCY", "USD", "24/7"),
        ("???", "Pacific/Auckland", "10:00", "EQUITY", "NZD", None),
    ],
)
def test_start_and_dates_are_the_exchanges_own(
    yahoo, exchange, timezone, opens, kind, currency, calendar
):
    yahoo.set(
        "X", CLOSES, exchange=exchange, timezone=timezone, opens=opens, kind=kind, currency=currency
    )
    got = download("X", date(2024, 3, 7))
    assert got.bars["close"].to_dict() == CLOSES["2024-03-07":].to_dict()
    assert got.exchange == calendar
    assert yahoo.requests[0].start == date(2024, 3, 5)


def test_every_calendar_code_exists():
    assert set(CALENDARS.values()) <= set(exchange_calendars.get_calendar_names())


def test_dividend_on_a_day_without_prices_moves_to_the_next_bar(yahoo):
    yahoo.set("SPY", CLOSES.mask(DAYS[4] == DAYS), dividends={DAYS[4]: 0.5})
    bars = download("SPY").bars
    assert DAYS[4] not in bars.index
    assert bars["dividend"][bars["dividend"] > 0].to_dict() == {DAYS[5]: 0.5}


def test_dividends_in_another_currency_than_the_prices_are_refused(yahoo):
    yahoo.set("SPY", CLOSES, dividends={DAYS[4]: 0.5})
    yahoo.dividend_currency = "USD"
    assert download("SPY").bars["dividend"].sum() == 0.5
    yahoo.dividend_currency = "EUR"
    with pytest.raises(FeedError, match="prices of SPY in USD and its dividends in EUR"):
        download("SPY")


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("rate-limit", "too many requests"),
        ("outage", "down or out of reach"),
        ("offline", "down or out of reach"),
        ("server-error", "down or out of reach"),
        ("garbage", "down or out of reach"),
        ("empty", "knows SPY but sent no prices"),
    ],
)
def test_lasting_failure_is_named_after_bounded_retries_and_not_cached(yahoo, failure, message):
    yahoo.fail(failure, times=5)
    with pytest.raises(FeedError, match=message):
        download("SPY")
    assert (len(yahoo.requests), tuple(yahoo.sleeps)) == (4, BACK_OFF_SECONDS)
    assert len(download("SPY").bars) == 10


def test_unknown_symbol_fails_at_once_and_is_found_when_it_lists(yahoo):
    with pytest.raises(FeedError, match="does not know the symbol NEW"):
        download("NEW")
    assert yahoo.sleeps == []
    yahoo.set("NEW", CLOSES)
    assert len(download("NEW").bars) == 10


@pytest.mark.parametrize("closes", [CLOSES, CLOSES * np.nan])
def test_nothing_since_the_start_is_an_error(yahoo, closes):
    yahoo.set("SPY", closes)
    with pytest.raises(FeedError, match="no prices since 2024-03-16"):
        download("SPY", date(2024, 3, 16))


def test_second_download_sees_new_bars(yahoo):
    yahoo.set("SPY", CLOSES[:5])
    assert len(download("SPY").bars) == 5
    yahoo.set("SPY", CLOSES)
    assert len(download("SPY").bars) == 10


@pytest.mark.parametrize("symbol", ["", "SPY QQQ", "BRK/B", "..", "A?b"])
def test_malformed_symbol_is_refused_without_a_request(yahoo, symbol):
    with pytest.raises(FeedError, match="not a Yahoo symbol"):
        download(symbol)
    assert yahoo.requests == []


def test_users_yfinance_setting_is_left_as_it_was(yahoo):
    download("SPY")
    assert yfinance.config.debug.hide_exceptions is True


def test_the_limit_of_100_years_is_no_outage(yahoo):
    yahoo.limited = {"SPY", "GONE"}
    assert len(download("SPY").bars) == 10
    with pytest.raises(FeedError, match="does not know the symbol GONE"):
        download("GONE")
    assert yahoo.sleeps == []


def test_yfinances_inner_class_gives_what_its_public_ticker_does(yahoo, monkeypatch):
    """`download` uses PriceHistory, which is no public API, to skip a look-up of the time zone."""
    monkeypatch.setattr(yfinance.Ticker, "_get_ticker_tz", lambda *_, **__: "America/New_York")
    public = yfinance.Ticker("SPY", yahoo).history(start="2024-03-01", auto_adjust=False)
    ours = download("SPY").bars
    assert ours["close"].tolist() == public["Close"].tolist() == CLOSES.tolist()
    assert ours.index.tolist() == public.index.tz_localize(None).tolist()
