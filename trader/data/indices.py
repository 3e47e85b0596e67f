"""Recognises a market index by its name."""

import re
from itertools import pairwise

# These mark an index wherever they stand in a name, as in `wsj_SPX` or `Nikkei 225 daily`.
_WORDS = frozenset(
    """
    AEX25 ASX200 AXJO BEL20 BOVESPA BSESN BVSP CAC40 CCMP CSI300 DAX30 DAX40 DJI DJIA DJT DJTA
    DJU DJUA DOW30 DOWJONES EUROSTOXX EUROSTOXX50 FCHI FTSE FTSE100 FTSE250 FTSEMIB FTMC GDAXI GSPC
    GSPTSE HANGSENG HSCE HSCEI HSI IBEX35 IBOV IBOVESPA IMOEX INDEX INDU INDX IXIC JKSE KLSE KOSPI
    KOSPI200 KS11 MDAX MERV MXX N100 N225 NASDAQ100 NASDAQCOMPOSITE NDX NI225 NIFTY
    NIFTY50 NIKKEI NIKKEI225 NKY NSEI NYA NZ50 OEX OMXS30 RUA RUI RUSSELL1000 RUSSELL2000
    RUSSELL3000 RUT SENSEX SHCOMP SP100 SP400 SP500 SPX SSEC SSMI STOXX STOXX50 STOXX50E STOXX600
    SX5E SXXP TAIEX TOPIX TWII UKX VIX VSTOXX VVIX VXN WIG20 WILSHIRE5000 XJO
    """.split()  # noqa: SIM905
)
# These are also ordinary words or parts of other names, so they count only as the whole name.
_WHOLE_NAMES = frozenset(
    "AEX DAX INX MID NASDAQ NASDAQCOM SMI SOX TNX TSX XAU 000001.SS 000300.SS 399001.SZ".split()  # noqa: SIM905
)
_PRODUCTS = frozenset({"ETF", "ETN", "FUND", "FUT", "FUTURE", "FUTURES", "CFD"})
_PREFIXES = ("^", "$", ".", "I:")
# As in SPX.L, which is a company.
_EXCHANGE_SUFFIX = re.compile(r"\.[A-Z]{1,2}$")


def named_as_index(symbol: str) -> bool:
    """Whether this is a vendor's spelling of an index, or a usual name of a well-known one."""
    name = symbol.upper().replace("S&P", "SP")
    if name.startswith(_PREFIXES) or name in _WHOLE_NAMES:
        return True
    words = re.findall(r"[A-Z0-9]+", name)
    if _EXCHANGE_SUFFIX.search(name) or not _PRODUCTS.isdisjoint(words):
        return False
    pairs = map("".join, pairwise(words))
    return not _WORDS.isdisjoint([*words, *pairs])
