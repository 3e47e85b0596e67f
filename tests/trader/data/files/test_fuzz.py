"""Damaged and oversized input ends in bars or an InputError, within caps on time and memory.

For a longer run: python tests/trader/data/files/test_fuzz.py EXAMPLES SEED
"""

import gzip
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from trader.config.file_format import FileFormat
from trader.core.errors import InputError
from trader.data.files import read_price_file
from trader.data.files.bars import BAR_COLUMNS
from trader.data.files.cells import MAX_BYTES

MEMORY_CAP = 3 << 30
CPU_SECONDS_CAP = 60

TEXTS = [
    b"Date,Open,High,Low,Close,Volume,Split\n2024-01-22,2,3,1,2.5,7,0\n2024-01-23,2,3,1,2,7,2:1\n",
    b'Title\n\n"Datum";"Zuletzt";"Vol."\n"22.01.24";"1.020,5";"1,5K"\n"23. Mai 24";"-";""\nEnde\n',
    b"Price,Close,Close,Open,Open\nTicker,A,B,A,B\nDate,,,,\n2024-01-22 00:00:00-05:00,1,2,3,4\n",
    b"time\tsymbol\tclose\n1705933800\tA\t1\n1705933800\tB\t2\n1706020200\tA\t3\n",
    b"2024.01.22,00:00,2,3,1,2,7\n2024.01.23,00:00,2,3,1,2,7\n",
    b'"A.Close" "B.Close"\n"1/22/2024" 1 2\n"1/23/2024" 3 NA\n',
]
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'.-+:/()%$eE09\x00\xff"),
    *(text.encode() for text in ["\ufeff", "\u0663", "²", "年", "Jan", "Date", "Close", "Symbol"]),
    *(b"99999999999", b"1e999", b"0000-00-00", b"2024-01-22", b" 25:61+99:99", b"nan", b"0:0"),
]
FORMATS = [
    FileFormat(),
    FileFormat(date_order="ymd", decimal=",", timezone="Asia/Tokyo"),
    FileFormat(columns={"date": 1, "close": 2}),
    FileFormat(columns={"symbol": 2, "split": "Close"}, encoding="latin-1"),
]


def binary_samples():
    table = pd.DataFrame({"Close": [1.5, 2.5]}, pd.bdate_range("2024-01-22", periods=2))
    table.to_excel(workbook := io.BytesIO())
    return [workbook.getvalue(), table.to_parquet(), gzip.compress(TEXTS[0], mtime=0)]


def fuzz(examples, start):
    samples = TEXTS * 2 + binary_samples()
    piece = st.one_of(st.sampled_from(PIECES), st.binary(max_size=3))
    edit = st.tuples(
        st.integers(0, 9999), st.integers(0, 12), piece, st.sampled_from([1, 1, 1, 3000])
    )

    @seed(start)
    @settings(
        max_examples=examples, deadline=None, database=None, suppress_health_check=HealthCheck
    )
    @given(st.integers(0, len(samples) - 1), st.lists(edit, max_size=4), st.sampled_from(FORMATS))
    def run(sample, edits, file_format):
        data = samples[sample]
        for position, cut, insert, repeats in edits:
            at = position % (len(data) + 1)
            # Binary formats hold offsets, so only an edit that keeps the length gets far in.
            end = at + (cut if data.isascii() else len(insert) * repeats)
            data = data[:at] + insert * repeats + data[end:]
        path.write_bytes(data)
        try:
            result = read_price_file(path, file_format)
        except InputError as error:
            names_file = path.name in str(error)
            assert names_file
            return
        for bars in result.values():
            assert list(bars) == BAR_COLUMNS
            assert len(bars)
            assert (np.diff(bars.index.asi8) > 0).all()
            assert np.isfinite(bars["close"]).all()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "X.csv"
        run()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_mutated_files_give_bars_or_an_input_error_within_the_caps():
    done = subprocess.run([sys.executable, __file__, "600", "0"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]


def test_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "X.csv").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1,000,000,000 bytes"):
        read_price_file(tmp_path / "X.csv")


def test_size_limit_applies_after_unpacking(read, monkeypatch):
    monkeypatch.setattr("trader.data.files.sources.MAX_BYTES", 5000)
    with pytest.raises(InputError, match="limit of 5,000 bytes"):
        read(gzip.compress(TEXTS[0] * 100))


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (b"1," * 20_001, "20,000 columns"),
        (b"1" * 1_000_001, "bytes per line"),
        (b"1," * 10_000 + b"\n" * 10_001, "cells"),
        (
            b"date,tic,close\n" + b"".join(b"2024-01-22,%d,1\n" % n for n in range(20_001)),
            "symbols",
        ),
        (b"time,close\n" + b"".join(b"%d,1\n" % (1.7e9 + n) for n in range(100_001)), "intraday"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_table_past_a_limit_is_refused(read, data, limit):
    with pytest.raises(InputError, match=f"limit of .*{limit}"):
        read(data)


def test_missing_file_and_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
            read_price_file(path)


if __name__ == "__main__":
    import resource

    count, first_seed = map(int, sys.argv[1:])
    cpu_seconds = max(CPU_SECONDS_CAP, count // 20)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    fuzz(count, first_seed)
