"""Large files are read on threads, which must read and refuse exactly as one thread does."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trader.core.errors import InputError
from trader.data.files import delimited, read_price_file


@pytest.mark.parametrize("title", ["", "My closes\n"])
def test_threads_change_neither_values_nor_line_numbers(monkeypatch, title):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    dates = pd.bdate_range("2020-01-01", periods=400, name="date")
    closes = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (400, 2)), dates, ["A", "B"])
    path = Path("wide.csv")
    path.write_text(title + closes.to_csv())
    assert read_price_file(path)["B"]["close"].tolist() == closes["B"].tolist()
    path.write_text(title + closes.to_csv().replace(repr(closes.iloc[300, 1].item()), "1x2"))
    with pytest.raises(InputError, match=f"line {302 + bool(title)}"):
        read_price_file(path)
