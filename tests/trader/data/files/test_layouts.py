"""Made-up files in the layouts that vendors, spreadsheets and libraries write."""

# ruff: noqa: RUF001 (other scripts are meant)

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from trader.core.errors import InputError
from trader.data.files import read_price_file
from trader.data.files.bars import BAR_COLUMNS
from trader.data.files.reader import frame_series

DAYS = pd.bdate_range("2024-01-22", periods=3, name="Date")
BARS = pd.DataFrame(
    {"Open": [1010.5, 1011, 1012], "High": 1030.25, "Low": 990.75, "Close": [1020.5, 1021, 1022]},
    DAYS,
)

# Each is a heading and a template for the rows of BARS.
ONE_SYMBOL = {
    "yahoo": ("Date,Open,High,Low,Close,Adj Close,Volume", "{d:%F},{o},{h},{l},{c},9.5,7"),
    "yahoo page": ("Date\tOpen\tHigh\tLow\tClose*", "{d:%b %d, %Y}\t{o:,}\t{h:,}\t{l:,}\t{c:,}"),
    "yfinance": ("Price,Close,High,Low,Open\nTicker,A,A,A,A\nDate,,,,", "{d:%F},{c},{h},{l},{o}"),
    "history": ("Date,Open,High,Low,Close", "{d:%F} 00:00:00+09:00,{o},{h},{l},{c}"),
    "alpha vantage": ("date,1. open,2. high,3. low,4. close", "{d:%F},{o},{h},{l},{c}"),
    "tiingo": ("date,close,high,low,open,adjOpen", "{d:%F}T00:00:00.000Z,{c},{h},{l},{o},1"),
    "nasdaq": ("Date,Close/Last,Open,High,Low", "{d:%m/%d/%Y},${c},${o},${h},${l}"),
    "wsj": ("Date, Open, High, Low, Close", "{d:%m/%d/%y}, {o}, {h}, {l}, {c}"),
    "investing": (
        '\ufeff"Date","Price","Open","High","Low","Vol.","Change %"',
        '"{d:%m/%d/%Y}","{c:,}","{o:,}","{h:,}","{l:,}","1.5M","-0.27%"',
    ),
    "investing ru": ("Дата;Цена;Откр.;Макс.;Мин.;Изм. %", "{d:%d.%m.%Y};{c};{o};{h};{l};1%"),
    "investing tr": ("Tarih,Şimdi,Açılış,Yüksek,Düşük,Fark %", "{d:%d.%m.%Y},{c},{o},{h},{l},1%"),
    "stooq pl": ("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie", "{d:%F},{o},{h},{l},{c}"),
    "stooq bulk": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        "A.US,D,{d:%Y%m%d},000000,{o},{h},{l},{c},7,0",
    ),
    "nse": (
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","52W H "',
        '"{d:%d-%b-%Y}","EQ","{o:,}","{h:,}","{l:,}","1.5","2.5","{c:,}","8,45,122.53"',
    ),
    "metatrader 4": ("", "{d:%Y.%m.%d},00:00,{o},{h},{l},{c},7"),
    "metatrader 5": ("<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>", "{d:%Y.%m.%d}\t{o}\t{h}\t{l}\t{c}"),
    "metastock": ("", "ABC,{d:%Y%m%d},{o},{h},{l},{c},7"),
    "tradingview": ("time,open,high,low,close,Volume MA", "{open_time},{o},{h},{l},{c},NaN"),
    "binance": ("", "{epoch}000000,{o},{h},{l},{c},7.5,{epoch}999999,1.5,2,3.5,4.5,0"),
    "cryptodatadownload": (
        "https://example.com\nunix,date,symbol,open,high,low,close,Volume BTC,Volume USDT",
        "{epoch}000,{d:%F} 00:00:00,BTC/USDT,{o},{h},{l},{c},1.5,2.5",
    ),
    "polygon": ("v,vw,o,c,h,l,t,n", "7,1.5,{o},{c},{h},{l},{epoch}000,3"),
    "dukascopy": ("Gmt time,Open,High,Low,Close", "{d:%d.%m.%Y} 00:00:00.000,{o},{h},{l},{c}"),
    "google sheets": ("Date,Open,High,Low,Close", "{d:%m/%d/%Y} 16:00:00,{o},{h},{l},{c}"),
    "quantmod": ('"A.Open" "A.High" "A.Low" "A.Close"', '"{d:%F}" {o} {h} {l} {c}'),
    "printed": ("Date    Open  High  Low  Close", "  {d:%F}  {o}   {h}  {l}  {c} "),
    "row numbers": (",Date,Open,High,Low,Close", "{d.day},{d:%F},{o},{h},{l},{c}"),
    "japanese": ("日付,始値,高値,安値,終値", "{d.year}年{d.month}月{d.day}日,{o},{h},{l},{c}"),
    "serials": ("Date,Open,High,Low,Close", "{serial},{o},{h},{l},{c}"),
    "details": (
        "Prices, daily\n2024-02-01\nFrom:,2024-01-22\n\nDate,Open,High,Low,Close\n,$,$,$,$",
        "{d:%F},{o},{h},{l},{c}",
    ),
    "markdown": ("|Date|Open|High|Low|Close|\n|-|-|-|-|-|", "| {d:%F} | {o} | {h} | {l} | {c} |"),
    "line break in a heading": ('Date,Open,High,Low,"Close\nprice"', "{d:%F},{o},{h},{l},{c}"),
}


def assert_bars(bars, expected=BARS):
    assert list(bars) == BAR_COLUMNS
    assert (bars.dtypes == "float64").all()
    assert (bars.index.name, bars.index.tolist()) == ("date", expected.index.tolist())
    np.testing.assert_array_equal(bars[[name.lower() for name in expected]], expected)


def read_price_frame(frame, name):
    return {symbol: each.bars for symbol, each in frame_series(frame, name).items()}


def closes(result):
    return {symbol: bars["close"].tolist() for symbol, bars in result.items()}


@pytest.mark.parametrize("vendor", ONE_SYMBOL)
@pytest.mark.parametrize("step", [1, -1])
def test_vendor_layout_gives_the_same_bars_in_either_order(read, vendor, step):
    heading, template = ONE_SYMBOL[vendor]
    rows = [
        template.format(
            d=day,
            **dict(zip("ohlc", values, strict=True)),
            epoch=int(day.timestamp()),
            open_time=int(day.timestamp()) + 52_200,
            serial=(day - pd.Timestamp("1899-12-30")).days,
        )
        for day, *values in BARS.itertuples()
    ]
    result = read("\n".join([heading, *rows[::step]]).lstrip("\n"))
    assert list(result) == ["X"]
    assert_bars(result["X"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DATE,DGS10\n2024-01-22,1.5\n2024-01-23,.\n2024-01-24,-2", {"X": [1.5, -2]}),
        ("Date,SPX,Change %\n2024-01-22,1.5,0.1%", {"X": [1.5]}),
        ("Date,SPX,Volume,Currency\n2024-01-22,1.5,7,USD", {"X": [1.5]}),
        ("Date,Yield (%)\n2024-01-22,4.25%", {"X": [4.25]}),
        ("Date,SPX,SPX % Change\n2024-01-22,1.5,0.1", {"X": [1.5]}),
        ("index,Date,Index\n0,2024-01-22,1.5", {"X": [1.5]}),
        ("Date\tClose Close price adjusted for splits.\tVolume\n2024-01-22\t1\t7", {"X": [1]}),
        ("Title,Ten,Two\nMultiplier:,1,1\nTime Period,A,B\n2024-01-22,4,5", {"A": [4], "B": [5]}),
        ("Date,Adj Close\n2024-01-22,1.5", {"X": [1.5]}),
        ("Date,Close,RSI,MA20\n2024-01-22,1.5,2,3", {"X": [1.5]}),
        ("Date,Last,Settle\n2024-01-22,1.5,2.5", {"X": [2.5]}),
        ("2024-01-22,0\n2024-01-23,1.5", {"X": [0, 1.5]}),
        ("Date,B,A,\n2024-01-22,1.5,N/A,\n2024-01-23,2,3,", {"B": [1.5, 2], "A": [3]}),
        ("Date,B,A\n2024-01-22,1.5\n2024-01-23,2,3", {"B": [1.5, 2], "A": [3]}),
        ("Date,LOW,OPEN,NAV,CODE,T\n2024-01-22,1,2,3,4,5", None),
        ("Date,aapl,low,son\n2024-01-22,1,2,3", None),
        ("Date,7203,6758\n2024-01-22,1,2", None),
        ("Date,Gold price,SPX\n2024-01-22,1,2", None),
        ("Date,Close_A,Close_B.L,Open_A,Open_B.L\n2024-01-22,1,2,3,4", {"A": [1], "B.L": [2]}),
        ("Date,A Adj Close,B Adj Close\n2024-01-22,1,2", {"A": [1], "B": [2]}),
        ("Date,\"('Close', 'A')\",\"('Close', 'B')\"\n2024-01-22,1,2", {"A": [1], "B": [2]}),
        (",A,,B,\nDates,PX_LAST,PX_OPEN,PX_LAST,PX_OPEN\n2024-01-22,1,2,3,4", {"A": [1], "B": [3]}),
        (
            "date,tic,close\n2024-01-22,NA,1\n2024-01-22,A,2\n2024-01-23,NA ,3",
            {"NA": [1, 3], "A": [2]},
        ),
        ("Code,Date,Value\n0700,2024-01-22,1\n0005,2024-01-22,2", {"0700": [1], "0005": [2]}),
        ("Date,Close\n2024-01-22,1\n2024-01-22,1\n2024-01-22,\n2024-01-23,2", {"X": [1, 2]}),
        ("Date,Close\n2024-01-22,1\n\nDate,Close\n2024-01-23,2\nTotal,3", {"X": [1, 2]}),
        ("Date,Close\n2024-01-22,1\n2024-01-23,Holiday\nAs of 01-24-2024 9:30am", {"X": [1]}),
        ("Date,Close\n2024-01-22,1\n© 2024 Vendor, Inc., all rights reserved", {"X": [1]}),
    ],
)
def test_closes_are_found_under_their_symbols(read, text, expected):
    if expected is None:
        expected = {name: [n] for n, name in enumerate(text.split("\n")[0].split(",")[1:], 1)}
    assert list(closes(read(text)).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "X.csv is empty"),
        ("Date,Close\n", "found no dates"),
        ("t,value\n1,17.0\n2,16.6\n3,16.3", "found no dates"),
        ("<html><body>Access denied</body></html>", "found no dates"),
        ("Date,Close\n2024-01-22,null\n2024-01-23,null", "no closing prices"),
        ("Date,Dividends\n2024-01-22,0.5", "which column is the close among 'Dividends'"),
        ("Date,Return\n2024-01-22,0.5", "holds returns, not prices"),
        ("Date,Open,High,Low,RSI\n2024-01-22,2,3,1,50", "data.format.columns.close"),
        ("Date,Close,Close\n2024-01-22,1,2", "which column is the close"),
        ("Date,A,A\n2024-01-22,1,2", "column 3 has a repeated heading"),
        ("Date,A,Date,B\n2024-01-22,1,2024-01-23,2", "columns 1 and 3 hold different dates"),
        ("2024-01-22,1,2,3", "3 columns of numbers and no headings"),
        ("2024-01-22,1,2,3,4", "not open, high, low and close"),
        ("Date,Close\n2024-01-22,1\n2024-01-22,2", "line 3: 2024-01-22 has other prices in line 2"),
        ("Date,Close\n2024-01-22 09:30,1\n2024-01-22 09:31,2", "line 3: .* intraday"),
        ("Date,Time,Close\n2024-01-22,09:30,1\n2024-01-22,09:31,2", "line 3: .* intraday"),
        ("Date,Close\n2024-01-22,1\n,2\n2024-01-24,3", "line 3: '' is not a date"),
        ("Date,Close\n,5\n2024-01-22,1", "line 2: '' is not a date"),
        ("Date,A\n2024-01-22,1\n\nDate,B\n2024-02-22,100", "line 4: 'Date' is not a date"),
        ("Date,Close\n2024-01-22,1\nB\nDate,Close\n2024-02-22,100", "line 3: 'B' is not a date"),
        ("Date,Close\n2024-01-2x,1\n2024-01-23,2", "line 2: '2024-01-2x' is not a date"),
        ("Date,Close\n2024-01-22,1\n2024-01-", "line 3: '2024-01-' is not a date"),
        ("Date,Close,Volume\n2024-01-22,15,7\n2024-01-23,1", "line 3: .* cut short"),
        ("Date,A,B\n2024-01-22,15,7\n2024-01-23,1", "line 3: .* cut short"),
        ("Date,Close\n2024-01-22,999.5\n2024-01-23,1,000.5", "line 3: it has 3 cells, not 2"),
        ("Date,Close\n2024-01-22,1,5\n2024-01-23,2,5", "line 2: it has 3 cells, not 2"),
        ("Date,Open,Close\n2024-01-22,1,2\nDate,Close,Open\n2024-01-23,3,4", "line 3: 'Date'"),
        ('Date,Close,Note\n2024-01-22,1,"a\n2024-01-23,2,b"\n', "line 2: a quote opens"),
        ('Date,Close,Note\n2024-01-22,1,"a\n2024-01-23,2,b\n', "quote"),
        ('Date,"Close\nprice"\n\n2024-01-22,1\n2024-01-23,x', "line 5: 'x' is not a finite number"),
        ("Date,Symbol,Close\n2024-01-22,A,1\n2024-01-23,,2", "line 3: the row has no symbol"),
        ("Date,Symbol,Close\n2024-01-22,A,1\n2024-01-23,a,2", "line 3: 'a' is also written 'A'"),
    ],
)
def test_doubtful_file_is_refused_with_its_place(read, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text)
    assert "X.csv" in str(error.value)


def test_bars_under_unknown_headings_need_the_column_map_but_a_panel_does_not(read):
    walks = 100 + np.random.default_rng(0).normal(size=(41, 4)).cumsum(axis=0)
    table = pd.DataFrame(walks[1:], pd.bdate_range("2024-01-01", periods=40), list("wxyz"))
    assert list(read(table.to_csv())) == list("wxyz")
    table["w"] = walks[:-1, 3]
    table["x"], table["y"] = table[["w", "z"]].max(axis=1) + 1, table[["w", "z"]].min(axis=1) - 1
    with pytest.raises(InputError, match="look like one symbol's bars"):
        read(table.to_csv())
    bars = read(table.to_csv(), columns={"open": 2, "close": "Z"})["X"]
    assert_bars(bars, table[["w", "z"]].set_axis(["open", "close"], axis=1))


def test_column_map_beats_headings_and_must_match(read):
    text = "Date,Booked,Who,Close,Mid\n2024-01-01,2024-01-22,A,1,2\n2024-01-01,2024-01-22,B,3,4"
    result = read(text, columns={"date": "Booked", "symbol": "Who", "close": "Mid"})
    assert closes(result) == {"A": [2], "B": [4]}
    assert result["A"].index[0] == DAYS[0]
    with pytest.raises(InputError, match=r"columns\.close is 'Bid', which matches 0"):
        read(text, columns={"close": "Bid"})


def test_events_are_kept_and_pass_from_an_unpriced_row_to_the_next_bar(read):
    bars = read(
        "Date,Close,Dividends,Capital Gains,Stock Splits\n"
        "2024-01-22,1,0.25,0.5,0\n2024-01-23,,0.125,0,3:2\n2024-01-24,2,1,0,0"
    )["X"]
    assert bars[["dividend", "split"]].to_numpy().tolist() == [[0.75, 0], [1.125, 1.5]]


def test_symbol_without_prices_is_left_out_with_a_warning(read, caplog):
    assert closes(read("Date,A,B\n2024-01-22,1,\n")) == {"A": [1]}
    assert "no prices for 'B'" in caplog.text


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("BRK.B.csv", "BRK.B"), ("^GSPC.CSV.gz", "^GSPC"), ("SAP.DE", "SAP.DE"), ("a b.zip", "a b")],
)
def test_lone_symbol_is_named_by_the_file_packed_or_not(read, name, symbol):
    data = BARS.assign(Symbol="OTHER").to_csv().encode()
    if name.endswith(".zip"):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("inner.csv", data)
        data = packed.getvalue()
    assert_bars(read(gzip.compress(data) if name.endswith(".gz") else data, name)[symbol])


@pytest.mark.parametrize(
    ("heading", "encoding", "named"),
    [
        ("Datum,Eröffnung,Hoch,Tief,Schluss", "cp1252", False),
        ("Date,Ouverture,Plus haut,Plus bas,Clôture", "utf-16", False),
        ("Дата,Откр.,Макс.,Мин.,Цена", "cp1251", False),
        ("日付,始値,高値,安値,終値", "cp932", False),
        ("日期,开盘价,最高价,最低价,收盘价", "gbk", False),
        ("Date,Open,High,Low,Close", "utf-16-le", True),
    ],
)
def test_headings_are_read_in_other_encodings(read, heading, encoding, named):
    data = f"{heading}\n{BARS.to_csv(header=False)}".encode(encoding)
    assert_bars(read(data, encoding=encoding if named else None)["X"])


PANEL = pd.concat({"B": BARS, "A": BARS * 2}, axis=1, names=["Ticker", "Price"])
LONG = PANEL.stack("Ticker", future_stack=True)
FRAMES = {
    "symbols above": PANEL,
    "symbols below": PANEL.swaplevel(axis=1).sort_index(axis=1, level=0, sort_remaining=False),
    "reset": PANEL.reset_index(),
    "long index": LONG,
    "long columns": LONG.reset_index(),
    "unnamed index": LONG.rename_axis([None, None]),
    "categories": LONG.reset_index().astype({"Ticker": "category", "Close": "Float64"}),
}


@pytest.mark.parametrize("layout", FRAMES)
@pytest.mark.parametrize("medium", ["frame", "to_csv", "to_parquet", "to_excel"])
def test_panel_is_read_from_every_medium(tmp_path, layout, medium):
    if medium == "frame":
        result = read_price_frame(FRAMES[layout], "prices")
    else:
        # Merged cells would leave rows of a long table without a date.
        options = {"merge_cells": "columns"} if medium == "to_excel" else {}
        getattr(FRAMES[layout], medium)(tmp_path / "panel.xlsx", **options)
        result = read_price_file(tmp_path / "panel.xlsx")
    assert list(result) == ["B", "A"]
    assert_bars(result["B"])
    assert_bars(result["A"], BARS * 2)


@pytest.mark.parametrize(
    "index",
    [DAYS, DAYS.tz_localize("Asia/Tokyo"), DAYS.date, DAYS.to_period("D"), DAYS.strftime("%F")],
)
def test_frame_keeps_its_local_dates_and_is_not_changed(index):
    frame = BARS.set_axis(index)
    bars = read_price_frame(frame, "SPY")["SPY"]
    assert_bars(bars)
    bars.iloc[0, [0, 5]] = 0
    assert frame.iloc[0, 0] == 1010.5
    assert bars["dividend"].isna().all()


def test_frame_of_one_named_series_keeps_that_name():
    assert list(read_price_frame(BARS["Close"].to_frame("QQQ"), "prices")) == ["QQQ"]


def test_workbook_skips_its_cover_and_asks_which_of_two_tables(tmp_path, read):
    table = pd.DataFrame({"Close": 1.234}, pd.bdate_range("2024-01-01", periods=40))

    def workbook(*names):
        with pd.ExcelWriter(stream := io.BytesIO()) as writer:
            pd.DataFrame(["About"]).to_excel(writer, sheet_name="Cover")
            for scale, name in enumerate(names, 1):
                (table * scale).to_excel(writer, sheet_name=name, startrow=3, startcol=1)
        return stream.getvalue()

    assert closes(read(workbook("One"), decimal=",")) == {"X": [1.234] * 40}
    with pytest.raises(InputError, match=r"data\.format\.sheet .*'One', 'Two'"):
        read(workbook("One", "Two"))
    assert closes(read(workbook("One", "Two"), sheet="Two")) == {"X": [2.468] * 40}
