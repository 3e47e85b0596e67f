from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.markets import quick, simulate
from trader.config.reader import read_config
from trader.core.errors import InputError
from trader.data.sources import load_listings

FRAMES = simulate(120)
DAYS = FRAMES["A"].index
FEATURES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(120, 6)),
    DAYS.rename(None),
    ["rsi", "volume", "return", "month", "name", "high"],
).assign(flag=lambda table: table["rsi"] > 0)


def listings(prices=None, **data):
    with Database(None) as database:
        return load_listings(read_config({"data": data}).settings(), database, prices)


def closes(found):
    return {symbol: listing.bars["close"].tolist() for symbol, listing in found.items()}


@pytest.mark.parametrize(
    "data",
    [
        {"transform": dict.fromkeys(FEATURES, "level")},
        {"changes": "level", "transform": {"A": "return"}},
    ],
)
def test_each_column_of_features_is_a_series_whatever_its_heading(data):
    found = closes(listings({"A": FRAMES["A"], "features": FEATURES}, **data))
    assert found == {"A": FRAMES["A"]["Close"].tolist()} | FEATURES.astype(float).to_dict("list")


def test_features_may_stand_beside_closes_or_bars_or_alone():
    level, volume = {"volume": "level"}, FEATURES["volume"].tolist()
    wide = pd.DataFrame({"A": FRAMES["A"]["Close"], "volume": FEATURES["volume"]})
    beside_bars = {"A": FRAMES["A"].join(FEATURES["volume"])}
    alone = {"A": FRAMES["A"], "features": FEATURES[["volume"]]}
    for prices in (wide, beside_bars, alone):
        found = closes(listings(prices, transform=level))
        assert found == {"A": wide["A"].tolist(), "volume": volume}
    renamed = listings({"A": FRAMES["A"], "x": FEATURES["volume"]}, transform={"x": "level"})
    assert closes(renamed)["x"] == volume


def test_a_file_of_returns_can_be_a_predictor():
    FRAMES["A"].to_csv("A.csv")
    FEATURES["return"].to_csv("R.csv", index_label="Date")
    with pytest.raises(InputError, match="holds returns, not prices"):
        listings(files=["A.csv", "R.csv"])
    found = listings(files=["A.csv", "R.csv"], transform={"R": "level"})
    assert closes(found)["R"] == FEATURES["return"].tolist()


@pytest.mark.parametrize("named", [True, False])
def test_data_format_applies_to_dataframes(named):
    table = FRAMES["A"].assign(Mid=FRAMES["A"]["Close"] + 1)[["Close", "Mid"]]
    found = listings({"A": table} if named else table, format={"columns": {"close": "Mid"}})
    assert list(closes(found).values()) == [table["Mid"].tolist()]


def test_a_ticker_inside_the_file_says_that_it_is_an_index():
    for name, ticker in (("tech", "^NDX"), ("fund", "QQQ")):
        pd.concat({ticker: FRAMES["A"]}, axis=1, names=["Ticker", "Price"]).to_csv(f"{name}.csv")
    found = listings(files=["tech.csv", "fund.csv"])
    assert (found["tech"].is_index, found["fund"].is_index) == (True, False)


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"only": ["A"]},
        {"delay": {"B": 2}, "derived": ["B.return_5"], "transform": {"B": "level"}},
    ],
)
def test_a_runs_own_prices_give_the_same_run(cli, data):
    frames = {symbol: frame.copy() for symbol, frame in FRAMES.items()}
    frames["A"].iloc[70:, :2] /= 2
    first = trader.backtest(quick(data=data), frames, jobs=1)
    Path("prices.csv").write_text(cli("export", first.run, "prices").out)
    from_file = quick(data=data | {"files": ["prices.csv"]})
    for again in (
        trader.backtest(first.settings, first.prices, db=None, jobs=1),
        trader.backtest(from_file, db=None, jobs=1),
    ):
        for table in ("prices", "signals", "pnl"):
            pd.testing.assert_frame_equal(again.table(table), first.table(table), check_exact=True)


def test_exported_prices_that_were_edited_are_screened_and_keep_their_dividends():
    exported = trader.backtest(quick(), FRAMES, db=None, jobs=1).prices
    last = exported.index[-2]
    edited = listings(exported.assign(close=exported["close"].mask(exported.index == last, 50.0)))
    assert edited["A"].aligned is None
    assert edited["A"].bars["distribution"].gt(0).sum() == 2
    with pytest.raises(InputError, match=f"A on {DAYS[-1].date()}"):
        listings(exported.assign(close=exported["close"].mask(exported.index == last, 5000.0)))


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"costs": {"cash_rate": "IRX"}}, "costs.cash_rate"),
        ({"data": {"declare": {"IRX": {"2018-02-01": "real"}}}}, "data.declare"),
    ],
)
def test_an_unknown_symbol_is_blamed_on_the_setting_that_names_it(sections, key):
    with pytest.raises(InputError, match=f"^{key} names IRX"):
        trader.backtest(quick(**sections), FRAMES, db=None)
