"""What a column's heading means, in the vendors' words and languages."""

# ruff: noqa: RUF001 (other scripts and typographic marks are meant)

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# Within a role, earlier words win: a file with Close and Last has its close under Close.
_WORDS = {
    "date": """date tradedate tradingdate pricedate observationdate datadate dlycaldt caldt day
        tradingday datum data fecha tarih tanggal ngay dato paivamaara дата 日付 日付け 年月日 日期
        交易日期 날짜 일자 dtyyyymmdd yyyymmdd datetime timestamp time opentime timeopen gmttime
        localtime timeperiod period week month dates dt unix unixtimestamp epoch ts t""",
    "symbol": """symbol ticker tickersymbol sym tic tckrsymb tscode secid ric instrument code
        symbole simbolo kurzel тикер 代码 股票代码 コード 銘柄コード 종목코드 isin permno asset
        stock security pair name seriesid variable""",
    "open": """open openprice opening openingprice priceopen pxopen opnpric eroffnung eroffn
        eroffnungskurs erster ouverture ouv ouvert premier apertura abertura otwarcie oppning
        oppningskurs openingskoers acilis pembukaan mo открытие откр 始値 开盘 开盘价 開盤 開盤價
        開市 开市 시가 오픈""",
    "high": """high highprice highest pricehigh pxhigh hghpric dayhigh max maximum hoch tageshoch
        hochst hochstkurs haut plushaut maximo maxima massimo najwyzszy maks hoog hoogste hogst
        hogsta yuksek tertinggi cao максимум макс 高値 高 最高 最高价 最高價 고가""",
    "low": """low lowprice lowest pricelow pxlow lwpric daylow min minimum tief tagestief tiefst
        tiefstkurs bas plusbas minimo minima najnizszy laag laagste lagst lagsta dusuk terendah
        thap минимум мин 安値 低 最低 最低价 最低價 저가""",
    "close": """close closeprice closing closingprice priceclose closelast pxclose clspric schluss
        schlusskurs cloture fermeture cierre fechamento chiusura zamkniecie slotkoers slutkurs
        stangningskurs kapanis закрытие 終値 收盘 收盘价 收盤 收盤價 收市 종가 settle settlement
        settlementprice last lastprice pxlast latest lasttradedprice ltp zuletzt letzter dernier
        ultimo ostatnio laatste senaste simdi terakhir lancuoi price kurs cours precio preco
        prezzo cena koers цена nav""",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice
        adjustedclosingprice adjprice adjustedprice adjusted adjustmentclose adjschluss
        bereinigterschlusskurs clotureajustee coursdeclotureajuste cierreajustado
        fechamentoajustado chiusuraaggiustata 調整後終値 終値調整値 수정종가""",
    "volume": """volume totalvolume pxvolume tickvol tickvolume vol sharestraded noofshares
        totaltradedquantity tottrdqty ttltradgvol stuecke stucke volumen volumi wolumen wol volym
        stuck hacim hac kl объем обьем 出来高 成交量 交易量 거래량""",
    "dividend": """dividend dividends dividendamount divcash exdividend cashdividend distribution
        dividende dividenden dividendo dividendos""",
    "gain": "capitalgains capitalgain",
    "split": "split splits stocksplits stocksplit splitcoefficient splitfactor splitratio",
    # Numbers that are never a price series, so never a symbol.
    "other": """change chg changepct pctchange percentchange changepercent netchange dailychange
        return returns dailyreturn logreturn var variation variacion variacao variazione
        veranderung anderung zmiana fark perubahan изм изменение 前日比 変化率 涨跌幅 변동
        prevclose previousclose openinterest openint turnover marketcap umsatz unnamed row
        year weekday""",
}
# Words too short or too common to mean anything except beside a high and a low.
_BAR_WORDS = {
    "open": "o first",
    "high": "h",
    "low": "l",
    "close": "c son slot value",
    "volume": "v",
}


# A unit or a remark, which leaves a heading's meaning as it is.
_QUALIFIER = (
    r"(?i)[(\[].*[)\]]|[ _](in )?(usd|eur|gbp|jpy|chf|inr|cny)$|(?<=^volume)[ _]\w{3,5}$"
    r"| (adjusted )?close price adjusted for.*"
)


class Meaning(NamedTuple):
    role: str
    # Of two columns with one role, the lower rank is used.
    rank: float


def folded(text: str) -> str:
    """Return lower-case words without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i").replace("ł", "l"))
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


def _vocabulary(words: dict[str, str], first_rank: int) -> dict[str, Meaning]:
    return {
        word: Meaning(role, rank)
        for role, text in words.items()
        for rank, word in enumerate(folded(text).split(), first_rank)
    }


_MEANINGS = _vocabulary(_WORDS, 0)
_BAR_MEANINGS = _vocabulary(_BAR_WORDS, 100)


def meanings(headings: list[str]) -> list[Meaning | None]:
    """Return the meaning of each heading in one row."""
    plain = [meaning(heading) for heading in headings]
    in_bar = [m or _BAR_MEANINGS.get(folded(h[:9])) for m, h in zip(plain, headings, strict=True)]
    roles = {m.role for m in in_bar if m}
    return in_bar if {"open", "high", "low"} <= roles else plain


@lru_cache(maxsize=4096)
def meaning(heading: str) -> Meaning | None:
    if len(heading) > 100:
        return None
    # Alpha Vantage numbers its headings, and pandas numbers repeated ones.
    heading = re.sub(r"^\d[ab]?\. |(?<=[a-z])\.\d+$|(?<=^Unnamed):.*", "", heading)
    if found := _exact(heading):
        return found
    if re.search(r"(?i)^[%+/ -]+$|%.*\b(change|chg)\b|\b(change|chg)\b.*%", heading):
        return Meaning("other", 0)
    found = _exact(re.sub(_QUALIFIER, "", heading))
    return found and Meaning(found.role, found.rank + 0.5)


def split_heading(heading: str) -> tuple[str, Meaning] | None:
    """Return the symbol and meaning in AAPL.Close, Adj Close_AAPL or ('Close', 'AAPL')."""
    breaks = list(re.finditer(r"[\s._:,|/(-]+", heading[:100]))
    # The longest field is tried first, so that "Adj Close" is not taken for "Close".
    options = [(heading[: b.start()], heading[b.end() :]) for b in breaks]
    options += [(field, symbol) for symbol, field in reversed(options)]
    for symbol, field in options:
        symbol, found = symbol.strip("()[]'\" "), _exact(field)
        if symbol and found and found.role not in ("date", "symbol"):
            return symbol, found
    return None


def _exact(heading: str) -> Meaning | None:
    return _MEANINGS.get(folded(heading).replace(" ", ""))
