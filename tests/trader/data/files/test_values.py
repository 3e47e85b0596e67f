"""Dates and numbers: each style is read right, or refused with the setting that decides."""

# ruff: noqa: RUF001 (typographic marks are meant)

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date
from hypothesis import example, given, settings
from hypothesis import strategies as st

from trader.config.file_format import FileFormat
from trader.core.errors import InputError
from trader.data.files import read_price_file


def dated(texts):
    return "Date;Close\n" + "".join(f"{text};{n}\n" for n, text in enumerate(texts))


def days_of(result):
    return result["X"].sort_values("close").index.strftime("%F").tolist()


def priced(texts, separator=";"):
    rows = [f"2024-01-{n:02}{separator}{text}" for n, text in enumerate(texts, 1)]
    return "\n".join([f"Date{separator}Close", *rows])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["12/31/99", "01/03/00"], ["1999-12-31", "2000-01-03"]),
        (["15-Jan-65", "18-Jan-65"], ["1965-01-15", "1965-01-18"]),
        (["Jan 5, 24", "Jan 8, 24"], ["2024-01-05", "2024-01-08"]),
        (["Monday, January 22nd, 2024", "22JAN2025"], ["2024-01-22", "2025-01-22"]),
        (["1/22/2024 4:00 PM", "Tue 1/23/2024"], ["2024-01-22", "2024-01-23"]),
        (["14. Mrz 2024", "2. Mai 2024"], ["2024-03-14", "2024-05-02"]),
        (["2024-01", "Feb 2024", "2024M03"], ["2024-01-31", "2024-02-29", "2024-03-31"]),
        (["20240122 16:00:00", "20240123"], ["2024-01-22", "2024-01-23"]),
        (["-86400000", "1705881600000"], ["1967-04-07", "2024-01-22"]),
    ],
)
def test_date_style_is_read(read, texts, expected):
    assert days_of(read(dated(texts))) == expected


LANGUAGES = "de de_AT fr es pt it nl sv da no fi pl cs sk hu ro tr ru uk el id ms"


@pytest.mark.parametrize("language", LANGUAGES.split())
@pytest.mark.parametrize("style", ["d MMM y", "d LLLL y", "long"])
def test_month_names_are_read_in_other_languages(read, language, style):
    days = [date(2023, month, 15) for month in range(1, 13)]
    texts = [format_date(day, style, language) for day in days]
    assert days_of(read(dated(texts))) == list(map(str, days))


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
@pytest.mark.parametrize("frequency", ["MS", "QS", "W-FRI"])
def test_spacing_of_long_bars_tells_day_from_month(read, pattern, frequency):
    days = pd.date_range("2015-01-01", periods=30, freq=frequency)
    assert days_of(read(dated(days.strftime(pattern)))) == days.strftime("%F").tolist()


def test_day_and_month_that_fit_both_ways_need_the_setting(read):
    text = dated(["01/02/2024", "02/02/2024", "05/02/2024"])
    with pytest.raises(InputError, match=r"line 2: '01/02/2024' may be .* data.format.date_order"):
        read(text)
    assert days_of(read(text, date_order="dmy"))[2] == "2024-02-05"
    assert days_of(read(text, date_order="mdy"))[2] == "2024-05-02"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2024-02-28", "2024-02-30"], "line 3: '2024-02-30' is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4: '01/15/2024' is not a date"),
        (["2024-01-22", "0024-01-23"], "line 3: '0024-01-23' is not a date"),
        (["1705933800", "17060202"], "line 3: '17060202' is not a date"),
        (["2024-11-01", "2024-12-01", "15/01/2024"], "line 4: .* swapped day and month"),
    ],
)
def test_impossible_date_is_refused(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(dated(texts))


@pytest.mark.parametrize(
    ("zone", "hours", "is_clear"),
    [
        ("America/New_York", 9.5, True),
        ("America/New_York", 16, True),
        ("America/New_York", -7, True),  # currencies open on the evening before
        ("Europe/London", 0, True),
        ("Asia/Tokyo", 0, True),
        ("Asia/Kolkata", 0, True),
        ("Australia/Sydney", 10, True),
        ("Australia/Sydney", 0, False),
    ],
)
@pytest.mark.parametrize("style", ["epoch", "iso"])
def test_utc_stamp_gives_the_exchanges_date_or_asks_for_the_zone(
    read, zone, hours, is_clear, style
):
    days = pd.bdate_range("2024-02-01", "2024-04-30")
    instants = (days + pd.Timedelta(hours=hours)).tz_localize(zone).tz_convert("UTC")
    text = dated(instants.as_unit("s").asi8 if style == "epoch" else instants.strftime("%FT%TZ"))
    expected = days.strftime("%F").tolist()
    assert days_of(read(text, timezone=zone)) == expected
    if is_clear:
        assert days_of(read(text)) == expected
    else:
        with pytest.raises(InputError, match=r"data\.format\.timezone"):
            read(text)


def test_time_zone_leaves_midnight_stamps_alone(read):
    text = dated(["2024-01-22 00:00:00+00:00"])
    assert days_of(read(text, timezone="America/New_York")) == ["2024-01-22"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "12,34,567"], [1234, 1234567]),
        (["1'234.5", "1 234.5", "１２.５"], [1234.5, 1234.5, 12.5]),
        (["($1.50)", "−2.5", "3.5-", "-$4", "+5 USD"], [-1.5, -2.5, -3.5, -4, 5]),
        (["R$ 1,5", "2,5 €", "1,5E+3"], [1.5, 2.5, 1500]),
        (["1.1K", "2.01M", "3B"], [1100, 2010000, 3e9]),
        (["1.5", "#N/A N/A", "-", "ND", "n.a.", "2.5"], [1.5, 2.5]),
    ],
)
def test_number_style_is_read(read, texts, expected):
    assert read(priced(texts))["X"]["close"].tolist() == expected


@pytest.mark.parametrize(
    "text", ["inf", "1e999", "#DIV/0!", "about 5", "1,5", "1 5", "1.2.3", "(5"]
)
def test_cell_that_is_no_number_is_refused(read, text):
    with pytest.raises(InputError, match=r"line 4: .* is not a finite number"):
        read(priced(["1.5", "2.5", text]))


@pytest.mark.parametrize(
    "text", [priced(["1.234"]), priced(['"1.234"'], ","), priced(["1.234", "998"], "\t")]
)
def test_mark_that_may_group_thousands_needs_the_setting(read, text):
    with pytest.raises(InputError, match=r"line 2: '1\.234' .* data\.format\.decimal"):
        read(text)
    assert read(text, decimal=",")["X"]["close"].iloc[0] == 1234
    assert read(text, decimal=".")["X"]["close"].iloc[0] == 1.234


def test_three_decimals_are_decimals_in_plain_csv_unless_another_column_says_not(read):
    assert read(priced(["2.578"], ","))["X"]["close"].iloc[0] == 2.578
    assert read('Date,Price,Change %\n2024-01-22,"7.250","0,35%"')["X"]["close"].iloc[0] == 7250


def read_bytes(data, file_format):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "X.csv").write_bytes(data)
        return read_price_file(Path(folder) / "X.csv", file_format)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
@example([0.1 + 0.2, 5e-324, 1.7976931348623157e308])
def test_floats_written_with_repr_read_back_exactly(values):
    bars = read_bytes(priced(map(repr, values), ",").encode(), FileFormat())["X"]
    assert bars["close"].tolist() == values


HEADINGS = [
    ["Date", "Symbol", "Open", "Close"],
    ["DATUM", "Kürzel", "Eröffnung", "Schlusskurs"],
    [" fecha", " símbolo", " apertura", " cierre"],
]
PATTERNS = ["%F", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%b %d, %Y", "%d-%b-%y", "%F 16:00"]
MARKS = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]


@settings(max_examples=150)
@given(
    seed=st.integers(0, 1000),
    start=st.dates(date(1950, 1, 1), date(2024, 1, 1)),
    length=st.integers(1, 40),
    layout=st.sampled_from(["one", "wide", "long"]),
    headings=st.sampled_from(HEADINGS),
    pattern=st.sampled_from(PATTERNS),
    marks=st.sampled_from(MARKS),
    places=st.sampled_from([2, 3, 4]),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Daily prices\n\n", "Exported on,2024-05-01\n"]),
    footer=st.sampled_from(["", "\n\n", "Source: a vendor, 2024\n"]),
    step=st.sampled_from([1, -1]),
    reverse_columns=st.booleans(),
)
def test_one_table_in_many_styles_reads_back_or_names_the_deciding_setting(
    seed, start, length, layout, headings, pattern, marks, places, **style
):
    random = np.random.default_rng(seed)
    days = pd.bdate_range(start, periods=length)
    values = (10 ** random.uniform(0, 5) * random.uniform(0.5, 2, (length, 3))).round(places)
    marked = str.maketrans(dict(zip(",.", marks, strict=True)))
    cells = [[f"{value:,.{places}f}".translate(marked) for value in row] for row in values]
    rows = list(zip(days.strftime(pattern), *zip(*cells, strict=True), strict=True))
    day, symbol, first, last = headings
    columns, rows, expected = {
        "one": ([day, first, last], [(d, o, a) for d, o, a, _ in rows], {"X": 1}),
        "wide": ([day, "A", "B"], [(d, a, b) for d, _, a, b in rows], {"A": 1, "B": 2}),
        "long": (
            [day, symbol, last],
            [(d, s, c) for d, _, a, b in rows for s, c in (("A", a), ("B", b))],
            {"A": 1, "B": 2},
        ),
    }[layout]
    table = pd.DataFrame(rows, columns=columns)
    table = table.iloc[:: style["step"], :: -1 if style["reverse_columns"] else 1]
    text = table.to_csv(sep=style["separator"], index=False, lineterminator="\n")
    text = (style["title"] + text + style["footer"]).replace("\n", style["ending"])
    data = text.encode(style["encoding"])
    try:
        result = read_bytes(data, FileFormat())
    except InputError as error:
        is_open = "nothing in the file tells which" in str(error)
        assert is_open
        assert length < 15 or places == 3
        order = "mdy" if pattern[1] in "mb" else "dmy"
        result = read_bytes(data, FileFormat(date_order=order, decimal=marks[1]))
    assert set(result) == set(expected)
    for name, column in expected.items():
        assert result[name].index.tolist() == days.tolist()
        assert result[name]["close"].tolist() == values[:, column].tolist()
