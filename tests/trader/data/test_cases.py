"""Small synthetic files, each with a fault seen in real ones. `control.csv` is undamaged."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import trader
from trader.core.errors import InputError

CASES = Path(__file__).parent / "cases"
LONG = {"model": {"kind": "long"}, "schedule": {"window": 5, "retrain_every": 1}}
# The control's last close over its sixth, at which the position is opened.
CONTROL = 49.39 / 50.46 - 1


def backtest(name, fill="same-close", **data):
    config = LONG | {"data": {"files": [CASES / name], **data}, "trading": {"fill": fill}}
    return trader.backtest(config, db=None, jobs=1)


@pytest.mark.parametrize(
    ("name", "total_return", "drawdown", "note"),
    [
        ("reverse_split_listed.csv", 0.7 * (1 + CONTROL) - 1, -0.322, "listed 1:150 split"),
        ("split_day_early.csv", CONTROL, -0.031, "though it is dated 2023-05-01"),
        ("adj_close_glitch.csv", CONTROL, -0.031, "Adj Close is ignored on 1 bar"),
        ("crsp.csv", (4 * 12.1006 + 1) / 50.46 - 1, -0.031, "listed 4:1 split"),
    ],
)
def test_what_the_data_settles_is_repaired_and_reported(name, total_return, drawdown, note):
    result = backtest(name)
    assert result.metrics["total_return"] == pytest.approx(total_return, abs=1e-4)
    assert result.metrics["max_drawdown"] == pytest.approx(drawdown, abs=5e-4)
    assert note in " ".join(result.summary["notes"])


@pytest.mark.parametrize(
    ("name", "day", "price"),
    [("open_100x.csv", "2023-04-12", 50.3), ("halt_zero_volume.csv", "2023-04-17", 60.72)],
)
def test_no_order_fills_at_a_price_that_nobody_traded(name, day, price):
    (trade,) = backtest(name, "next-open").trades.itertuples()
    assert (trade.date, trade.price) == (pd.Timestamp(day), price)


@pytest.mark.parametrize(
    ("name", "total_return"),
    [("reverse_split_35", CONTROL), ("dividend_over_price", 0.99 * (1 + CONTROL) - 1)],
)
def test_a_refusals_first_line_of_config_gives_the_right_result(cli, name, total_return):
    config = (
        '[model]\nkind = "long"\n[schedule]\nwindow = 5\nretrain_every = 1\n'
        f'[trading]\nfill = "same-close"\n[data]\nfiles = [{json.dumps(f"{CASES / name}.csv")}]\n'
    )
    Path("long.toml").write_text(config)
    refusal = cli("backtest", "long.toml", code=2).err
    assert f"{name} on 2023-05-02" in refusal
    line = re.search("declare.*", refusal)[0]
    (finding,) = json.loads(cli("data", "check", "long.toml", "--json").out)
    assert (finding["action"], finding["declare"][0]) == ("refused", line)
    Path("long.toml").write_text(config + line)
    found = json.loads(cli("backtest", "long.toml", "--json", "--jobs", 1).out)
    assert found["metrics"]["total_return"] == pytest.approx(total_return, abs=1e-4)


def test_a_jump_counts_only_within_the_dates_used_or_if_declared_real():
    name = "reverse_split_35"
    assert len(backtest(f"{name}.csv", end="2023-05-01").pnl) == 15
    assert abs(backtest(f"{name}.csv", start="2023-05-02").metrics["total_return"]) < 0.05
    real = backtest(f"{name}.csv", declare={name: {"2023-05-02": "real"}})
    assert real.metrics["total_return"] == pytest.approx(35 * (1 + CONTROL) - 1, abs=1e-3)
    with pytest.raises(InputError, match="new:old"):
        backtest(f"{name}.csv", declare={name: {"2023-05-02": "split"}})


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("dukascopy_gmt.csv", pd.bdate_range("2023-01-09", periods=20)),
        ("dukascopy_local_dst.csv", pd.bdate_range("2023-03-06", periods=20)),
        ("coingecko.csv", pd.date_range("2023-06-01", periods=20)),
    ],
)
@pytest.mark.parametrize("heading", [None, "Date"])
def test_stamps_give_the_day_that_the_bar_covers(name, days, heading):
    text = (CASES / name).read_text()
    Path("X.csv").write_text(re.sub("^[^,]*", heading, text) if heading else text)
    assert trader.read_price_file("X.csv")["X"].index.tolist() == days.tolist()


def test_an_old_workbook_is_read():
    (bars,) = trader.read_price_file(CASES / "msci_old.xls").values()
    (control,) = trader.read_price_file(CASES / "control.csv").values()
    assert len(bars) == 20
    assert (bars["close"] / control["close"][:20].to_numpy()).std() < 1e-6
