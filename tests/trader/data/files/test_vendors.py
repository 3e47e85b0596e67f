"""Conventions of single vendors, beyond their files in `../cases`."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from trader.core.errors import InputError
from trader.data.screen import screen

CRSP = """PERMNO,date,TICKER,DIVAMT,FACPR,PRC,VOL,RET
1,20230403,OLD,,,50,900,C
1,20230404,OLD,,,-51,0,0.020000
1,20230405,NEW,0.25,0,50,900,0.000000
1,20230405,NEW,0.75,0,50,900,0.000000
1,20230406,NEW,,,0,0,-99
1,20230410,NEW,,1,26,900,0.040000
2,20230403,BB,,,10,900,B
2,20230404,BB,,,11,900,0.100000
"""


@pytest.mark.parametrize("without", [[], ["RET"], ["DIVAMT", "FACPR"]])
def test_crsp_gives_its_own_total_returns(read, without):
    table = pd.read_csv(io.StringIO(CRSP), dtype=str).drop(columns=without)
    found = read(table[::-1].to_csv(index=False))
    assert list(found) == ["BB", "NEW"]
    bars = screen("NEW", found["NEW"]).bars
    growth = (bars["close"] + bars["distribution"]) / bars["close"].shift()
    np.testing.assert_allclose(growth[1:], [1.02, 1, 1.04], atol=1e-6)


@pytest.mark.parametrize(
    ("heading", "stamp"),
    [
        ("Gmt time", "{day}.01.2023 22:00:00.000"),
        ("Local time", "{day}.01.2023 17:00:00.000 GMT-0500"),
        ("Local time", "{day}.01.2023 14:00:00.000 GMT-0800"),
    ],
)
def test_a_dukascopy_bar_that_opens_in_the_evening_is_the_next_days(read, heading, stamp):
    rows = [f"{stamp.format(day=day)},50,51,49,50,7" for day in range(15, 29)]
    found = read("\n".join([f"{heading},Open,High,Low,Close,Volume", *rows]))["X"]
    assert found.index.tolist() == pd.date_range("2023-01-16", periods=14).tolist()


def test_a_snapshot_just_before_midnight_stands_for_the_missing_next_day(read):
    stamps = ["01 00:00:00", "02 00:00:00", "02 23:58:41", "04 00:00:00"]
    rows = [f"2023-06-{stamp} UTC,{900 + n}" for n, stamp in enumerate(stamps)]
    assert read("\n".join(["snapped_at,price", *rows]))["X"].index.day.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576", "XFD900"])
def test_a_far_stray_cell_is_named_before_the_sheet_is_loaded(read, cell):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["Date", "Close"], ["2024-01-22", 10.5], ["2024-01-23", 11.5]):
        book.active.append(row)
    book.active[cell].number_format = "0.00"
    book.save(stream)
    assert read(stream.getvalue(), "X.xlsx")["X"]["close"].tolist() == [10.5, 11.5]
    book.active[cell] = "x"
    book.save(stream := io.BytesIO())
    with pytest.raises(InputError, match=f"stray cell at {cell}"):
        read(stream.getvalue(), "X.xlsx")


def test_a_far_stray_cell_is_named_in_an_ods_file(read):
    filled = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = (
        f"<table:table-row>{filled}</table:table-row>"
        '<table:table-row table:number-rows-repeated="1048574"/>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="25"/>{filled}'
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", f"<table:table>{rows}</table:table-row></table:table>")
    with pytest.raises(InputError, match="stray cell at Z1048576"):
        read(stream.getvalue(), "X.ods")
