import functools
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.shared import SHARED, needs_shared
from trader.core.errors import InputError
from trader.data import yahoo
from trader.replication import market, simulation, table
from trader.replication.prices import SYMBOLS, load_closes
from trader.replication.table import Sizes

SMALL = functools.partial(
    Sizes, simulations=10, replications=2, aic_replications=1, draws=20, effort=0.05
)


@pytest.fixture
def closes():
    """Random walks on 130 days of the paper's period."""
    days = pd.bdate_range("2001-12-21", "2002-06-28", name="Date")[:130]
    steps = np.random.default_rng(0).normal(size=(130, 6))
    return pd.DataFrame(1000 + 5 * steps.cumsum(axis=0), days, list(SYMBOLS))


@pytest.fixture(scope="module")
def real_closes():
    return load_closes(SHARED / "data/indices/paper_panel_closes.csv")


@pytest.fixture
def run(cli, monkeypatch, closes):
    monkeypatch.setattr(table, "Sizes", SMALL)
    closes.to_csv("closes.csv")
    return lambda *options: cli("replicate", "--prices", "closes.csv", *options).out


def test_json_holds_every_table_and_does_not_depend_on_jobs(run):
    result = json.loads(run("--json", "--jobs", "1"))
    assert result == json.loads(run("--json", "--jobs", "2"))
    assert all(result[f"table{number}"]["rows"] for number in (1, 3, 4, 5, 6, 7, 8, 9))
    assert {"score", "in_sample_pct", "out_of_sample_pct"} <= result["table7"].keys()
    assert result["search"]["score"] < result["table7"]["score"]
    marked = {name for name, table in result.items() if table["one_draw"]}
    assert marked == {"table3", "table5", "table6", "table8", "spread", "aic"}


def test_text_shows_the_papers_numbers_and_marks_single_draws(run):
    text = run()
    assert "-4284.11" in text
    assert "Table 3: estimates when the true terms are known [one random draw" in text


def test_without_a_file_the_closes_come_from_yahoo(monkeypatch, closes):
    bars = {symbol: closes[name].to_frame("close") for name, symbol in SYMBOLS.items()}
    monkeypatch.setattr(yahoo, "download", lambda symbol, start: SimpleNamespace(bars=bars[symbol]))
    pd.testing.assert_frame_equal(load_closes(None), closes)


def test_a_file_may_use_yahoos_symbols(closes, tmp_path):
    closes.rename(columns=SYMBOLS).to_csv(tmp_path / "closes.csv")
    np.testing.assert_allclose(load_closes(tmp_path / "closes.csv"), closes)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda closes: closes.drop(columns="XAU"), "no closes of XAU"),
        (lambda closes: closes.iloc[1:], "has 129 days"),
    ],
)
def test_incomplete_prices_are_refused(closes, tmp_path, spoil, message):
    spoil(closes).to_csv(tmp_path / "closes.csv")
    with pytest.raises(InputError, match=message):
        load_closes(tmp_path / "closes.csv")


def test_table4_is_within_four_points_in_every_cell():
    assert simulation.table4(Sizes(), map).headline["largest_gap"] < 4


@needs_shared
def test_tables_1_7_and_9_match_the_paper(real_closes):
    window, usual = (
        market.PaperWindow.of(real_closes),
        market.PaperWindow.of(real_closes, by_previous_close=True),
    )
    assert market.table1(window).headline["largest_gap"] < 0.001
    expected = {"score": -4284.11, "in_sample_pct": -3.14, "out_of_sample_pct": 17.14}
    table7 = market.table7(window, usual).headline
    assert table7.pop("largest_gap") < 0.007
    assert table7 == pytest.approx(expected, abs=0.005)
    assert usual.summed(1.0) == pytest.approx((0.28, -14.27), abs=0.005)
    mse = market.table9(window, Sizes()).headline
    assert mse == pytest.approx({"subset": 150, "saturated": 310}, rel=0.03)


@needs_shared
def test_our_search_of_the_printed_criterion_beats_the_papers_by_far(real_closes):
    search, _ = market.searches(market.PaperWindow.of(real_closes), Sizes(aic_replications=1), map)
    assert search.headline["score"] < -4420
    assert search.headline["size"] == 38
