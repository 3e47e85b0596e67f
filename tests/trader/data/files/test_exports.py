"""Real vendors' files. The expected values were read off the files' own text."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.shared import SHARED, needs_shared
from trader.data.files import read_price_file

# The file and its number of bars; then its first and last bar as date, open, high, low, close,
# adjusted close and volume, with - for none.
EXPORTS = """
exports/alphavantage_daily_adjusted_IBM 300
2019-09-30 143.73 146.57 143.73 145.42 136.605690889 4004019
2020-12-04 123.97 127.38 123.64 127.2 127.2 5522760

exports/binance_cryptodatadownload_BTCUSDT 300
2021-04-02 58720.45 60200 58428.57 58950.01 - 47382.418781
2022-01-26 36958.32 37000 36783.39 36844.49 - 318.79388

exports/binance_klines_BTCUSDT 300
2017-08-17 4261.48 4485.39 4200.74 4285.08 - 795.150377
2018-06-12 6872 6890.51 6435 6530 - 36722.211191

exports/fred_new_empty_NASDAQ100 288
2025-05-09 - - - 20061.45 - -
2026-07-02 - - - 29329.21 - -

exports/fred_old_dot_DJIA 290
2007-02-23 - - - 12647.48 - -
2008-04-17 - - - 12620.49 - -

exports/investing_de_BTCUSD 300
2023-11-22 35797.5 37862.5 35695.6 37410.8 - 64810
2024-09-16 59126.2 59204.3 58138.6 58465.8 - 59030

exports/investing_en_IBEX35 300
2024-10-31 11640.3 11717.3 11615.4 11672.6 - 152930000
2025-12-31 17315.4 17339.5 17286.1 17307.8 - -

exports/investing_ru_XAU 300
2024-10-09 153.68 154.54 152.17 154.47 - -
2025-12-16 336.42 341.15 335.43 335.43 - -

exports/metatrader4_EURUSD1440 300
2016-07-20 1.10187 1.10298 1.0981 1.10129 - 105226
2017-09-18 1.19239 1.19688 1.19145 1.19629 - 66050

exports/metatrader5_EURUSD_Daily 300
2019-01-02 1.14609 1.14967 1.13088 1.13392 - 151757
2019-12-17 1.11371 1.11745 1.11291 1.11471 - 33966

exports/nasdaq_com_NVDA 300
2024-05-20 93.75 95.2 93.44 94.78 - 318764500
2025-07-31 182.9 183.3 175.93 177.87 - 221685400

exports/nse_india_NETF 250
2023-11-12 208.45 211.98 205 208.57 - 2099
2024-11-12 259.58 259.58 255.01 256.13 - 3287

exports/stooq_en_spx 300
2024-07-29 5476.55 5487.74 5444.44 5463.54 - 2380028599
2025-10-07 6748.69 6754.49 6700.23 6714.06 - 1185455881

exports/stooq_pl_wig20 300
2018-03-08 2362.53 2362.53 2320.21 2322.09 - 23039122
2019-05-24 2178.44 2193.7 2175.03 2188.2 - 18081221

exports/tradingview_epoch_SPX 300
2020-09-30 3341.21 3393.56 3340.47 3363 - 2616747160
2021-12-07 4631.97 4694.04 4631.97 4686.76 - 2400000000

exports/wsj_SPX 300
2019-08-12 2907.07 2907.58 2873.14 2883.75 - -
2020-10-16 3493.5 3515.76 3480.45 3483.81 - -

exports/yahoo_null_rows_TNX 249
2014-09-17 2.578 2.616 2.551 2.6 2.6 0
2015-09-11 2.203 2.206 2.172 2.183 2.183 0

exports/yfinance_download_one_NDX 300
2024-12-16 21891.359375 22133.220703125 21879.740234375 22096.66015625 22096.66015625 8855040000
2026-02-27 24808 24987.9609375 24747.25 24960.0390625 24960.0390625 9552610000

exports/yfinance_history_tz_CATY 300
2014-10-08 18.009723178083245 18.47342930433535 17.987285301698282 18.46595001220703 - 325500
2015-12-15 24.007263510790114 24.5196851255342 23.84665492665544 24.343778610229492 - 688800

world/open/eia_brent 9958
1987-05-20 - - - 18.63 - -
2026-08-18 - - - 95.29 - -

world/open/eia_wti 10226
1986-01-02 - - - 25.56 - -
2026-08-18 - - - 86.48 - -
"""


@needs_shared
@pytest.mark.parametrize("case", EXPORTS.strip().split("\n\n"), ids=lambda case: case.split()[0])
def test_export_has_its_first_and_last_bar_and_row_count(case):
    (name, count), *ends = (line.split() for line in case.splitlines())
    ((symbol, bars),) = read_price_file(SHARED / "data" / f"{name}.csv").items()
    assert (symbol, len(bars)) == (Path(name).name, int(count))
    for row, (day, *values) in zip((0, -1), ends, strict=True):
        assert bars.index[row] == pd.Timestamp(day)
        expected = [np.nan if value == "-" else float(value) for value in values]
        np.testing.assert_array_equal(bars.iloc[row, :6], expected)


def assert_equals_pandas(bars, expected):
    expected = expected.rename(columns=lambda name: name.lower().replace(" ", "_"))
    expected = expected.dropna(subset="close").sort_index()
    assert bars.index.tolist() == expected.index.tz_localize(None).tolist()
    np.testing.assert_array_equal(bars[list(expected)], expected)


def pandas_read(path, **options):
    return pd.read_csv(path, index_col=0, parse_dates=True, **options)


@needs_shared
def test_yfinance_panel_equals_pandas_told_its_layout():
    path = SHARED / "data/exports/yfinance_download_multi.csv"
    names = {"Dividends": "dividend", "Stock Splits": "split"}
    expected = pandas_read(path, header=[0, 1]).rename(columns=names)
    got = read_price_file(path)
    assert list(got) == ["AAPL", "BTC-USD", "EURUSD=X", "GC=F", "^GSPC"]
    for symbol, bars in got.items():
        assert_equals_pandas(bars, expected.xs(symbol, axis=1, level=1))


@needs_shared
def test_ecb_rates_equal_pandas():
    path = SHARED / "data/world/open/ecb_eurofxref-hist.csv"
    expected, got = pandas_read(path).iloc[:, :-1], read_price_file(path)
    assert list(got) == list(expected)
    for symbol, bars in got.items():
        assert_equals_pandas(bars, expected[symbol].to_frame("close"))


@pytest.mark.parametrize("name", ["sp500", "nasdaq"])
def test_sample_in_arch_equals_pandas(name):
    path = Path(find_spec("arch").origin).parent / "data" / name / f"{name}.csv.gz"
    assert_equals_pandas(read_price_file(path)[name], pandas_read(path))
