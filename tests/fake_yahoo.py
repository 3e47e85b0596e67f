"""A transport that answers yfinance in Yahoo's format, without opening a socket.

yahoo = FakeYahoo().install(monkeypatch, tmp_path)
yahoo.set("SPY", closes, dividends={"2024-03-15": 1.59})
yahoo.fail("rate-limit", times=2)
download("SPY")
yahoo.requests, yahoo.sleeps

As at Yahoo, the latest close of some exchanges is provisional for a while by the product's clock,
and that of a future or a currency until the next bar. A currency's past closes are its opens.
"""

import json
from collections import deque
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote, urlsplit

import pandas as pd
import requests

from trader.core import clock

_NOT_FOUND = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
_SERVER_ERROR = {"code": "Internal Server Error", "description": "Internal Server Error"}
_REPLIES = {
    "rate-limit": (429, "Too Many Requests"),
    "outage": (503, "<html>Will be right back...</html>"),
    "server-error": (500, json.dumps({"chart": {"result": None, "error": _SERVER_ERROR}})),
    "garbage": (200, '{"chart": {"result": [{"meta"'),
    "unknown": (404, json.dumps({"chart": {"result": None, "error": _NOT_FOUND}})),
}
_TOO_LONG = "Only 100 years worth of day granularity data are allowed to be fetched per request."
# The local time at which the day's close appears: the market's own, plus Yahoo's delay.
_CLOSE_APPEARS = {
    "CXI": "15:30",  # Cboe's indices, in Chicago
    "WCB": "15:30",
    "LSE": "16:55",
    "CMX": "17:30",
    "NYB": "18:30",
    "EBS": "18:00",
    "OSA": "16:00",
    "SHH": "15:30",
}
PROVISIONAL_ERROR = 0.003
FAILURES = (*_REPLIES, "offline", "empty")


@dataclass(frozen=True)
class Request:
    """One attempt to fetch a symbol's bars from `start`, a date in UTC."""

    symbol: str
    start: date


@dataclass(frozen=True)
class _Listing:
    bars: pd.DataFrame
    events: dict
    meta: dict
    opens: pd.Timedelta


class FakeYahoo(requests.Session):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.sleeps = []
        # Symbols, known or not, for which a request of over 100 years is refused.
        self.limited = set()
        # Yahoo names this only for the few companies that pay in another currency.
        self.dividend_currency = None
        self._listings = {}
        self._failures = deque()
        self._repeat = None

    def install(self, monkeypatch, tmp_path):
        """Route all of yfinance through this transport for one test, and record pauses."""
        from yfinance import cache
        from yfinance.data import SingletonMeta, YfData

        monkeypatch.setattr(SingletonMeta, "_instances", {})
        YfData(session=self)
        monkeypatch.setattr(cache._CookieCacheManager, "_Cookie_cache", None)
        monkeypatch.setattr(cache._CookieDBManager, "_db", None)
        monkeypatch.setattr(cache._CookieDBManager, "_cache_dir", str(tmp_path / "yfinance"))
        monkeypatch.setattr("trader.data.yahoo.sleep", self.sleeps.append)
        return self

    def set(
        self,
        symbol,
        bars,
        *,
        dividends=None,
        splits=None,
        capital_gains=None,
        exchange="PCX",
        timezone="America/New_York",
        kind="ETF",
        currency="USD",
        opens="09:30",
    ):
        """List a symbol, or replace its history.

        `bars` is a Series of closes by date, or a frame with any of the product's bar columns. It
        is served as given, so rescale it yourself after a split, as Yahoo does. Events map dates
        to amounts or ratios, and default to the frame's `dividend` and `split` columns. `exchange`
        and `kind` are Yahoo's words, such as "JPX" and "CRYPTOCURRENCY".
        """
        bars = bars.to_frame("close") if isinstance(bars, pd.Series) else bars
        events = {
            "dividends": _events(dividends, bars.get("dividend"), nothing=[0]),
            "splits": _events(splits, bars.get("split"), nothing=[0, 1]),
            "capitalGains": _events(capital_gains, None, nothing=[0]),
        }
        meta = {
            "symbol": symbol.upper(),
            "currency": currency,
            "exchangeName": exchange,
            "instrumentType": kind,
            "exchangeTimezoneName": timezone,
            "priceHint": 2,
            "dataGranularity": "1d",
            "validRanges": ["1d", "5d", "1mo", "1y", "max"],
        }
        self._listings[symbol.upper()] = _Listing(bars, events, meta, pd.Timedelta(f"{opens}:00"))

    def fail(self, failure, times=1):
        """Make the next attempts fail in one of the ways in FAILURES. A download makes four."""
        assert failure in FAILURES
        self._failures.extend([failure] * times)

    def request(self, method, url, params=None, **_):
        path = urlsplit(url).path
        if "/v8/finance/chart/" not in path:
            return _response(url, 200, "crumb" if path.endswith("getcrumb") else "")
        # After an error status yfinance asks once more at once, which is the same attempt.
        if self._repeat:
            reply, self._repeat = self._repeat, None
            return _response(url, *reply)
        reply = self._chart(unquote(path.rpartition("/")[2]), params["period1"], params["period2"])
        self._repeat = reply if reply[0] >= 400 else None
        return _response(url, *reply)

    def _chart(self, symbol, first, last):
        self.requests.append(Request(symbol, pd.Timestamp(first, unit="s").date()))
        failure = self._failures.popleft() if self._failures else None
        if failure == "offline":
            raise requests.ConnectionError("The network is unreachable")
        if symbol in self.limited and last - first > 100 * 365.25 * 86_400:
            reason = f"1d data not available for startTime={first} and endTime={last}. {_TOO_LONG}"
            error = {"code": "Unprocessable Entity", "description": reason}
            return 422, json.dumps({"chart": {"result": None, "error": error}})
        if failure in _REPLIES or symbol not in self._listings:
            return _REPLIES.get(failure, _REPLIES["unknown"])
        result = _result(self._listings[symbol], first, first if failure == "empty" else last)
        if self.dividend_currency:
            for dividend in result["events"]["dividends"].values():
                dividend["currency"] = self.dividend_currency
        return 200, json.dumps({"chart": {"result": [result], "error": None}})


def _events(given, column, nothing):
    events = pd.Series(column if given is None else given, dtype=float).dropna()
    return events[~events.isin(nothing)]


def _as_shown_now(listing):
    bars, meta = listing.bars.copy(), listing.meta
    kind, appears = meta["instrumentType"], _CLOSE_APPEARS.get(meta["exchangeName"], "00:00")
    closes = [name for name in ("close", "adj_close") if name in bars]
    if kind == "CURRENCY" and "open" in bars:
        for name in closes:
            bars.loc[bars.index[:-1], name] = bars["open"][:-1]
    elif len(bars):
        local = pd.Timestamp(clock.now()).tz_convert(meta["exchangeTimezoneName"]).tz_localize(None)
        today = local.normalize() == bars.index[-1]
        if kind == "FUTURE" or (today and f"{local:%H:%M}" < appears):
            bars.loc[bars.index[-1], closes] *= 1 + PROVISIONAL_ERROR
    return bars


def _result(listing, first, last):
    def in_range(values):
        """Index by the session's open in seconds since 1970, as Yahoo does."""
        opens = pd.DatetimeIndex(values.index) + listing.opens
        stamps = opens.tz_localize(listing.meta["exchangeTimezoneName"]).as_unit("s").asi8
        return values.set_axis(stamps)[(stamps >= first) & (stamps < last)]

    bars = in_range(_as_shown_now(listing))
    if bars.empty:
        return {"meta": listing.meta, "indicators": {"quote": [{}], "adjclose": [{}]}}

    def column(name):
        values = bars.get(name, bars["close"] * (name != "volume"))
        return [None if pd.isna(value) else value for value in values.tolist()]

    def event(kind, stamp, value):
        if kind == "splits":
            return {"date": stamp, "numerator": value, "denominator": 1, "splitRatio": f"{value}:1"}
        return {"date": stamp, "amount": value}

    quote = {name: column(name) for name in ("open", "high", "low", "close", "volume")}
    return {
        "meta": listing.meta,
        "timestamp": bars.index.tolist(),
        "events": {
            kind: {str(stamp): event(kind, stamp, value) for stamp, value in found.items()}
            for kind, events in listing.events.items()
            if len(found := in_range(events))
        },
        "indicators": {"quote": [quote], "adjclose": [{"adjclose": column("adj_close")}]},
    }


def _response(url, status, text):
    response = requests.Response()
    response.url, response.status_code, response.encoding = url, status, "utf-8"
    response._content = text.encode()
    return response
