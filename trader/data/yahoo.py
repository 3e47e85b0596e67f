"""Daily bars from Yahoo Finance, through yfinance."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from time import sleep
from typing import Any

import pandas as pd

from trader.core import clock
from trader.core.errors import FeedError
from trader.data.files.bars import bar_frame

# The pause before each further attempt.
BACK_OFF_SECONDS = (2, 8, 30)
TIMEOUT_SECONDS = 20

# yfinance's own "max" is the last 99 years, which cuts the start off the S&P 500.
_EARLIEST = date(1900, 1, 1)
# For some symbols, most of them unknown to it, Yahoo refuses to look back further.
_LONGEST_REQUEST = timedelta(days=99 * 365)
_FIELDS = {
    "Open": "open",
    "High": "high",
    "Low": "low",
    "Close": "close",
    "Adj Close": "adj_close",
    "Volume": "volume",
    "Dividends": "dividend",
    "Capital Gains": "gain",
    "Stock Splits": "split",
}
_ROUND_THE_CLOCK = {"CRYPTOCURRENCY": "24/7", "CURRENCY": "24/5"}
# Yahoo's quotes from these are live. All others are delayed by up to 30 minutes, and some closes
# come later than the calendar's: London's auction by 5 minutes, and Cboe's indices by 15.
_LIVE_QUOTES = "NYQ NYS NMS NGM NCM NAS NIM ASE PCX BTS SNP DJI CCC CCY".split()  # noqa: SIM905
DELAYED_CLOSE = timedelta(minutes=45)
# Calendars, and Yahoo's names for the exchanges and index providers that keep them.
_EXCHANGES = {
    "XNYS": "NYQ NYS NMS NGM NCM NAS NIM ASE PCX BTS PNK OQB OQX SNP DJI WCB CBO CXI CGI",
    "CMES": "CME CBT CMX NYM",
    "IEPA": "NYB",
    "XTSE": "TOR VAN CNQ NEO",
    "XMEX": "MEX",
    "BVMF": "SAO",
    "XBUE": "BUE",
    "XSGO": "SGO",
    "XLON": "LSE IOB",
    "XDUB": "ISE",
    "XETR": "GER",
    "XFRA": "FRA",
    "XPAR": "PAR",
    "XAMS": "AMS",
    "XBRU": "BRU",
    "XLIS": "LIS",
    "XMAD": "MCE",
    "XMIL": "MIL",
    "XSWX": "EBS",
    "XWBO": "VIE",
    "XSTO": "STO",
    "XCSE": "CPH",
    "XHEL": "HEL",
    "XOSL": "OSL",
    "XWAR": "WSE",
    "XPRA": "PRA",
    "XBUD": "BUD",
    "ASEX": "ATH",
    "XIST": "IST",
    "XTAE": "TLV",
    "XSAU": "SAU",
    "XJSE": "JNB",
    "XBOM": "BSE NSI",
    "XTKS": "JPX OSA",
    "XKRX": "KSC KOE",
    "XSHG": "SHH SHZ",
    "XHKG": "HKG",
    "XTAI": "TAI TWO",
    "XSES": "SES",
    "XKLS": "KLS",
    "XBKK": "SET",
    "XIDX": "JKT",
    "XASX": "ASX",
    "XNZE": "NZE",
}
CALENDARS = {name: code for code, names in _EXCHANGES.items() for name in names.split()}


@dataclass(frozen=True)
class Download:
    """One symbol's bars, and the exchange_calendars code of its market if that is known.

    Prices and dividends are adjusted for splits up to today, but only adj_close for dividends.
    `dividend` includes capital gains; it and `split` are 0 on other days. The last bar may be
    unfinished.
    """

    bars: pd.DataFrame
    exchange: str | None
    kind: str | None  # Yahoo's type of instrument, such as ETF, INDEX or FUTURE
    settle: timedelta  # how long after the exchange's close the day's bar is complete


class _PassingError(FeedError):
    """A failure that another attempt may not meet."""


def download(symbol: str, start: date | None = None) -> Download:
    """Fetch the bars from `start` on, or all of them. Raise FeedError rather than return none."""
    # The symbol becomes part of an address.
    if not re.fullmatch(r"[\w^][\w^.=&-]{0,39}", symbol, re.ASCII):
        raise FeedError(f"{symbol!r} is not a Yahoo symbol. Write one like SPY, BRK-B or ^GSPC.")
    for pause in BACK_OFF_SECONDS:
        try:
            return _attempt(symbol, start)
        except _PassingError:
            logging.getLogger("trader").info("No bars for %s yet; retrying in %d s", symbol, pause)
            sleep(pause)
    return _attempt(symbol, start)


def _attempt(symbol: str, start: date | None, earliest: date = _EARLIEST) -> Download:
    from yfinance.exceptions import YFPricesMissingError, YFRateLimitError

    since = f" since {start}" if start else ""
    empty = _PassingError(
        f"Yahoo knows {symbol} but sent no prices{since}. It may be delisted or suspended; "
        "if not, try again later."
    )
    try:
        history, metadata, dividend_currencies = _request(symbol, start or earliest)
    except YFRateLimitError:
        raise _PassingError(
            f"Yahoo refused {symbol}: too many requests from this address. Wait some minutes and "
            "try again."
        ) from None
    except YFPricesMissingError as error:
        reason = error.yahoo_reason or ""
        too_long = "Only 100 years" in reason
        if too_long and earliest == _EARLIEST:
            return _attempt(symbol, None, clock.now().date() - _LONGEST_REQUEST)
        if too_long or "No data found" in reason:
            raise FeedError(
                f"Yahoo does not know the symbol {symbol}. Check its spelling and its exchange "
                "suffix, as in BRK-B or SAP.DE; it may also be delisted."
            ) from None
        raise (
            empty if not reason or "doesn't exist" in reason else _outage(symbol, reason)
        ) from None
    # The transport, the JSON parser and yfinance itself each fail in their own way on a bad reply.
    except Exception as error:
        raise _outage(symbol, type(error).__name__) from error
    if foreign := dividend_currencies - {"", metadata.get("currency")}:
        raise FeedError(
            f"Yahoo gives the prices of {symbol} in {metadata.get('currency')} and its dividends in"
            f" {foreign.pop()}, so its returns would be wrong. Use a file in one currency."
        )
    bars = _bars(history).loc[pd.Timestamp(start or _EARLIEST) :]
    if bars.empty:
        raise empty
    settle = timedelta(0) if metadata.get("exchangeName") in _LIVE_QUOTES else DELAYED_CLOSE
    return Download(bars, _calendar(metadata), metadata.get("instrumentType"), settle)


def _request(symbol: str, start: date) -> tuple[pd.DataFrame, Mapping[str, Any], set[str]]:
    """Return the bars, Yahoo's facts about the symbol, and the currencies of its dividends."""
    import yfinance
    from yfinance.data import YfData
    from yfinance.scrapers.history import PriceHistory

    # A Ticker would first look up the time zone: a second request, whose failures are cached for
    # the life of the process and look like an unknown symbol. The zone only places the start, so
    # UTC and two spare days do as well. The dates come in the exchange's zone regardless.
    prices = PriceHistory(YfData(), symbol, "UTC")
    debug = yfinance.config.debug
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        # No `end`: yfinance caches the replies to closed ranges, errors included.
        # No `repair`: it rewrites earlier bars from later ones, and has invented splits.
        history = prices.history(
            start=str(start - timedelta(days=2)), auto_adjust=False, timeout=TIMEOUT_SECONDS
        )
    finally:
        debug.hide_exceptions = hidden
    # Only this private attribute keeps the dividends' currency, which Yahoo seldom names.
    return history, prices.get_history_metadata(), set(prices._dividends.get("currency", []))


def _bars(history: pd.DataFrame) -> pd.DataFrame:
    history = history.sort_index()
    days = pd.DatetimeIndex(history.index).tz_localize(None).to_numpy("datetime64[D]")
    fields = {
        role: history[name].to_numpy(float) for name, role in _FIELDS.items() if name in history
    }
    return bar_frame(days.astype("int64"), fields)


def _calendar(metadata: Mapping[str, Any]) -> str | None:
    exchange = metadata.get("exchangeName", "")
    # FTSE's indices share one name, whichever country they cover.
    if exchange == "FGI" and metadata.get("currency") == "GBP":
        return "XLON"
    return _ROUND_THE_CLOCK.get(metadata.get("instrumentType", "")) or CALENDARS.get(exchange)


def _outage(symbol: str, cause: str) -> FeedError:
    return _PassingError(
        f"Yahoo is down or out of reach, so {symbol} was not fetched ({cause}). Check the "
        "connection and try again later."
    )
