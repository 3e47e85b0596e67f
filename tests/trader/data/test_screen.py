import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trader
from tests.markets import quick
from tests.shared import SHARED, needs_shared
from trader.core.errors import InputError
from trader.data.files import read_price_file
from trader.data.files.bars import BAR_COLUMNS
from trader.data.screen import declaration_lines, screen

PRICES = ["open", "high", "low", "close", "adj_close"]
DAYS = pd.bdate_range("2023-01-02", periods=60, name="date", unit="ns")
ROW = 40
DAY = DAYS[ROW].date()


def market(seed=0, columns=BAR_COLUMNS):
    """Bars that move about 1% a day and pay nothing, with only these columns filled."""
    rng = np.random.default_rng(seed)
    path = 50 * np.exp(rng.normal(0, [0.004, 0.008], (len(DAYS), 2)).ravel().cumsum())
    opens, closes = path.reshape(-1, 2).T
    bars = {
        "open": opens,
        "high": np.maximum(opens, closes) * 1.002,
        "low": np.minimum(opens, closes) * 0.998,
        "close": closes,
        "adj_close": closes,
        "volume": rng.uniform(8e5, 12e5, len(DAYS)),
        "dividend": 0.0,
        "split": 0.0,
    }
    return pd.DataFrame(bars, DAYS)[list(columns)].reindex(columns=BAR_COLUMNS)


def scaled(bars, columns, factor, first=ROW, last=ROW):
    bars = bars.copy()
    bars.loc[DAYS[first] : DAYS[last], columns] *= factor
    return bars


def shifted(bars, factor, first=ROW):
    return scaled(bars, PRICES, factor, first, -1)


def with_value(bars, column, value, row=ROW):
    return bars.assign(**{column: bars[column].mask(DAYS[row] == DAYS, value)})


def returns(screened):
    bars = screened.bars
    return ((bars["close"] + bars["distribution"]) / bars["close"].shift())[1:]


def refused(screened):
    return [(each.first, each.choices[0]) for each in screened.suspects if not each.strict_only]


LAYOUTS = st.sampled_from(
    [
        BAR_COLUMNS,
        [*PRICES, "volume", "split"],
        ["open", "close", "split"],
        ["close", "adj_close", "split"],
    ]
)
RATIOS = st.sampled_from([1.5, 2, 3, 7, 10, 1 / 2, 1 / 8, 1 / 35, 1 / 150])
SEEDS = st.integers(0, 999)


@given(SEEDS, LAYOUTS, RATIOS, st.integers(-2, 2), st.booleans(), st.booleans())
def test_a_listed_split_is_applied_where_the_closes_jump(
    seed, columns, ratio, offset, upside_down, adjusted
):
    clean = market(seed, columns)
    bars = with_value(
        shifted(clean, 1 / ratio), "split", ratio ** (1 - 2 * upside_down), ROW + offset
    )
    if adjusted:
        bars["adj_close"] = clean["adj_close"] / ratio
    found = screen("A", bars)
    np.testing.assert_allclose(returns(found), returns(screen("A", clean)))
    assert (found.suspects, [each.first for each in found.repairs]) == ([], [DAY])
    assert found.bars["split_factor"].iloc[-1] == pytest.approx(ratio)


@given(SEEDS, LAYOUTS, RATIOS)
def test_an_unlisted_split_is_refused_until_declared_and_may_then_be_restated(seed, columns, ratio):
    clean = market(seed, columns)
    bars = shifted(clean, 1 / ratio)
    ((day, _),) = refused(screen("A", bars))
    declared = {str(day): f"{ratio}:1"}
    assert day == DAY
    for version in (bars, clean):
        found = screen("A", version, declared)
        np.testing.assert_allclose(returns(found), returns(screen("A", clean)))
        assert found.suspects == []


@given(
    SEEDS,
    LAYOUTS,
    st.sampled_from([0.01, 0.1, 0.7, 1.3, 2, 10, 100]),
    st.sampled_from([["close"], ["close", "adj_close"], PRICES]),
)
def test_one_bad_close_is_refused_and_can_be_left_out(seed, columns, factor, damaged):
    clean = market(seed, columns)
    bars = scaled(clean, damaged, factor)
    assert refused(screen("A", bars)) == [(DAY, "bad")]
    found = screen("A", bars, {str(DAY): "bad"})
    pd.testing.assert_series_equal(returns(found), returns(screen("A", clean.drop(DAYS[ROW]))))
    assert DAY in [each.first for each in screen("A", bars[: ROW + 1]).suspects]


@given(SEEDS, st.sampled_from([0.01, 0.5, 0.9, 0.99, 1.01, 1.25, 2, 100]), st.booleans())
def test_a_lone_adjusted_close_changes_nothing_even_on_the_last_bar(seed, factor, lists_dividends):
    clean = market(seed, BAR_COLUMNS if lists_dividends else PRICES)
    for rows in (ROW + 1, len(DAYS)):
        found = screen("A", scaled(clean, ["adj_close"], factor)[:rows])
        pd.testing.assert_frame_equal(found.bars, screen("A", clean[:rows]).bars)
        assert (refused(found), [each.first for each in found.repairs]) == ([], [DAY])


def halted(bars, days=3):
    bars = bars.copy()
    bars.loc[DAYS[ROW : ROW + days], PRICES] = bars["close"].iloc[ROW - 1]
    return scaled(bars, ["volume"], 0, last=ROW + days - 1)


REPAIRABLE = [
    lambda bars: with_value(shifted(bars, 0.5), "split", 2, ROW - 1),
    lambda bars: with_value(shifted(bars, 0.1), "split", 10, ROW + 1),
    lambda bars: scaled(bars, ["adj_close"], 0.9),
    lambda bars: scaled(bars, ["open"], 0.01),
    lambda bars: scaled(bars, ["high"], 100),
    halted,
]


@given(SEEDS, st.sampled_from(REPAIRABLE), st.integers(ROW - 2, ROW + 4))
def test_later_bars_change_no_repair(seed, damage, rows):
    bars = damage(market(seed))
    short, whole = screen("A", bars[:rows]), screen("A", bars)
    assert refused(whole) == []
    assert len(whole.repairs) == 1
    if not refused(short):
        pd.testing.assert_frame_equal(short.bars, whole.bars[: len(short.bars)], check_freq=False)


@pytest.mark.parametrize("columns", [BAR_COLUMNS, ["open", "close"]])
@pytest.mark.parametrize("factor", [0.01, 0.7, 10])
def test_a_wrong_open_is_blanked_and_nothing_else(columns, factor):
    clean = market(columns=columns)
    expected = with_value(screen("A", clean).bars, "open", np.nan)
    pd.testing.assert_frame_equal(screen("A", scaled(clean, ["open"], factor)).bars, expected)


def test_raw_opens_beside_adjusted_closes_are_not_traded():
    found = screen("A", scaled(market(), ["close", "adj_close"], 0.9, 0, -1))
    assert found.bars["open"].isna().all()
    assert (found.suspects, [each.problem for each in found.repairs]) == ([], ["range"])


def test_a_halt_has_no_bars_and_its_dividend_passes_to_the_next():
    found = screen("A", with_value(halted(market()), "dividend", 0.1, ROW + 1))
    assert found.halts.tolist() == DAYS.difference(found.bars.index).tolist() == [*DAYS[40:43]]
    assert found.bars["distribution"].to_dict()[DAYS[43]] == 0.1


def test_a_repeated_close_is_no_halt_where_nothing_shows_trading():
    closes = halted(market())[["close"]].assign(volume=0.0).reindex(columns=BAR_COLUMNS)
    assert len(screen("A", closes).bars) == len(DAYS)


@pytest.mark.parametrize("share", [0.034, 0.3, 1.2, -0.01])
@pytest.mark.parametrize("listed", [True, False])
def test_a_distribution_that_the_price_ignores_is_refused(share, listed):
    clean = market(1, BAR_COLUMNS if listed else PRICES)
    if listed:
        bars = with_value(clean, "dividend", share * clean["close"].iloc[ROW - 1])
    else:
        bars = scaled(clean, ["adj_close"], 1 - min(share, 0.9), 0, ROW - 1)
    assert refused(screen("A", bars)) == [(DAY, "bad-dividend")]
    found = screen("A", bars, {str(DAY): "bad-dividend"})
    pd.testing.assert_frame_equal(found.bars, screen("A", clean).bars)


@pytest.mark.parametrize(
    ("share", "listed"), [(0.2, False), (0.25, False), (0.2, True), (0.5, True)]
)
def test_a_special_dividend_is_no_split(share, listed):
    clean = market(columns=BAR_COLUMNS if listed else PRICES)
    paid = share * clean["close"].iloc[ROW - 1]
    bars = shifted(clean, 1 - share).assign(adj_close=clean["adj_close"] * (1 - share))
    found = screen("A", with_value(bars, "dividend", paid) if listed else bars)
    assert found.bars["distribution"].sum() == pytest.approx(paid)
    assert (set(found.bars["split_factor"]), found.suspects) == ({1}, [])


def test_yfinances_adjustment_for_dividends_is_undone():
    raw = with_value(with_value(market(), "dividend", 0.5, 10), "dividend", 0.7)
    kept = (1 - raw["dividend"] / raw["close"].shift()).shift(-1).fillna(1)[::-1].cumprod()[::-1]
    default = raw.assign(**{name: raw[name] * kept for name in PRICES[:4]}, adj_close=np.nan)
    pd.testing.assert_frame_equal(screen("A", default).bars, screen("A", raw).bars)


@pytest.mark.parametrize(
    ("fall", "volume", "held"), [(0.3, 9, False), (0.5, 22, True), (0.8, 60, True)]
)
def test_a_crash_on_heavy_volume_passes_a_backtest(fall, volume, held):
    found = screen("A", scaled(shifted(market(), 1 - fall), ["volume"], volume))
    assert [each.strict_only for each in found.suspects] == [True] * held


@pytest.mark.parametrize(("ratio", "text"), [(5 / 4, "5:4"), (4 / 3, "4:3"), (4 / 5, "4:5")])
def test_a_small_unlisted_split_on_ordinary_volume_is_refused(ratio, text):
    assert refused(screen("A", shifted(market(), 1 / ratio))) == [(DAY, text)]


@pytest.mark.parametrize("columns", [BAR_COLUMNS, ["open", "close"], ["close"]])
@pytest.mark.parametrize(("factor", "days"), [(1.3, 2), (0.7, 2), (1.6, 3), (1.22, 10)])
def test_a_wrong_level_that_lasts_some_days_is_refused_once(columns, factor, days):
    bars = scaled(market(columns=columns), PRICES, factor, last=ROW + days - 1)
    assert refused(screen("A", bars)) == [(DAY, "bad")]
    assert screen("A", bars, {str(day.date()): "bad" for day in DAYS[ROW:][:days]}).suspects == []


@pytest.mark.parametrize(("columns", "factor"), [(BAR_COLUMNS, 1.4), (["close"], 1.65)])
@pytest.mark.parametrize(("row", "named"), [(0, 1), (-1, -1)])
def test_a_wrong_first_or_last_bar_is_refused(columns, factor, row, named):
    found = screen("A", scaled(market(columns=columns), PRICES, factor, row, row))
    assert [day for day, _ in refused(found)] == [DAYS[named].date()]


def test_a_run_that_starts_among_wrong_bars_is_refused():
    bars = scaled(market(), PRICES, 1.3, 10, 14)
    with pytest.raises(InputError, match="5 bars later it moves back"):
        trader.backtest(quick(data={"start": DAYS[12].date()}), {"A": bars}, db=None)


def test_an_account_waits_on_a_stock_dividend_that_is_not_applied():
    (suspect,) = screen("A", shifted(market(), 1 / 1.09)).suspects
    assert (suspect.first, suspect.strict_only) == (DAY, True)


@pytest.mark.parametrize(("columns", "factor"), [(["open", "close"], 1.15), (BAR_COLUMNS, 1.4)])
def test_an_open_that_no_range_contradicts_is_judged_by_the_usual_move(columns, factor):
    bars = screen("A", scaled(market(columns=columns), ["open", "high"], factor)).bars
    assert DAYS[bars["open"].isna()].tolist() == [DAYS[ROW]]


def test_without_volume_a_wide_range_bears_out_a_crash():
    quiet = shifted(market(columns=PRICES), 0.6)
    assert len(refused(screen("A", quiet))) == 1
    assert refused(screen("A", scaled(quiet, ["low"], 0.9))) == []


@pytest.mark.parametrize("columns", [PRICES, ["close"], ["close", "volume"]])
@pytest.mark.parametrize(("ratio", "text"), [(5 / 4, "5:4"), (4 / 3, "4:3")])
def test_in_a_sparse_file_a_small_split_is_refused_unless_turbulence_follows(columns, ratio, text):
    bars = shifted(market(columns=columns), 1 / ratio)
    assert refused(screen("A", bars)) == [(DAY, text)]
    for row in range(ROW + 1, ROW + 5):
        bars = shifted(bars, 1 + 0.04 * (-1) ** row, row)
    assert refused(screen("A", bars)) == []


def test_a_rise_at_a_splits_ratio_holds_an_account_and_is_noted_in_a_backtest():
    bars = shifted(market(columns=PRICES), 1.25)
    (suspect,) = screen("A", bars).suspects
    assert (suspect.strict_only, suspect.choices[0]) == (True, "4:5")
    result = trader.backtest(quick(), {"A": bars}, db=None, jobs=1)
    assert f"may be splits were taken as real: A on {DAY}" in " ".join(result.summary["notes"])


def test_an_account_waits_for_the_next_bar_to_confirm_a_close_that_nothing_else_does():
    real, wrong = (scaled(market(columns=["close"]), ["close"], 1.08, last=n) for n in (-1, ROW))
    (waiting,) = screen("A", real[: ROW + 1]).suspects
    assert (waiting.first, waiting.strict_only) == (DAY, True)
    assert screen("A", real[: ROW + 2]).suspects == []
    assert screen("A", wrong[: ROW + 2]).suspects[0].first == DAY


def test_a_zigzag_in_a_storm_is_not_taken_for_a_bad_close():
    bars = market(columns=["close"])
    for row, factor in enumerate([0.85, 1.17, 0.95, 1.06, 0.96, 1.05], ROW):
        bars = shifted(bars, factor, row)
    assert refused(screen("A", bars)) == []


@pytest.mark.parametrize("transform", ["level", "difference"])
def test_a_series_that_is_no_price_may_jump_unless_it_is_traded(transform):
    prices = {"A": market(), "VIX": shifted(market(1), 4)}
    config = quick(data={"transform": {"VIX": transform}})
    closes = trader.backtest(config, prices, db=None, jobs=1).prices.query("symbol == 'VIX'")
    assert closes["close"].tolist() == prices["VIX"]["close"].tolist()
    with pytest.raises(InputError, match="not of a level" if transform == "level" else "1:4 split"):
        trader.backtest(config | {"trading": {"targets": ["VIX"]}}, prices, db=None, jobs=1)


def test_the_line_of_config_quotes_a_symbol_that_needs_it():
    (suspect,) = screen("VOD.L", shifted(market(), 0.01)).suspects
    assert declaration_lines(suspect)[0].startswith(f'declare."VOD.L".{DAY} = "100:1"')


@pytest.mark.parametrize("change", [lambda r: r, lambda r: 100 * r, lambda r: 1 + r])
def test_returns_are_named_as_such(change):
    values = change(market()["close"].pct_change().fillna(0))
    with pytest.raises(InputError, match="A seems to hold returns, not prices"):
        trader.backtest(quick(), {"A": values}, db=None)


@given(
    st.integers(1, 9),
    st.lists(
        st.tuples(
            st.integers(0, 8),
            st.integers(0, 7),
            st.sampled_from([0.0, -1.0, 1.0, 2.0, 25.0, 1e-300, 1e300, np.nan]),
        ),
        max_size=8,
    ),
)
@pytest.mark.filterwarnings("error")
def test_any_values_give_usable_bars_or_a_suspect(rows, damage):
    bars = market()[:rows].copy()
    for row, column, value in damage:
        bars.iloc[row % rows, column] = value
    found = screen("A", bars.fillna({"close": 50}))
    sound = (found.bars["close"] > 0).all() and returns(found).between(0.1, 10).all()
    assert sound or found.suspects


@needs_shared
def test_no_real_file_is_refused():
    paths = [path for path in (SHARED / "data").rglob("*.csv") if path.parent.name != "textbook"]
    series = [each for path in paths for each in read_price_file(path).items()]
    assert len(series) > 130
    for symbol, bars in series:
        for columns in (BAR_COLUMNS, PRICES, ["close", "adj_close"]):
            kept = bars[list(columns)].reindex(columns=BAR_COLUMNS)
            assert refused(screen(symbol, kept)) == [], symbol


def test_a_run_notes_no_jump_from_before_its_first_day():
    prices = {"A": market(1)[15:], "B": shifted(market(columns=PRICES), 1.25, first=10)}
    notes = trader.backtest(quick(), prices, db=None, jobs=1).summary["notes"]
    assert notes == [f"The data starts on {DAYS[15].date()}, when A does."]
