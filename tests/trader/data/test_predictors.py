"""Levels, derived series and coarse series, against plain pandas."""

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import monthly_series, quick, simulate, trading_days, with_ranges
from trader.core.errors import InputError
from trader.data.spacing import periods_per_year
from trader.data.timing import next_period_end


def run(frames, **sections):
    return trader.backtest(quick(**sections), frames, db=None, jobs=1)


def seen(result, symbol, array="change"):
    panel = result.panel
    return pd.Series(getattr(panel, array)[:, panel.symbols.index(symbol)], panel.dates)[1:]


def weekly(frame, dated_by):
    """Each week's last close, dated by its Monday or its Friday."""
    closes = frame[["Close"]].resample("W-FRI").last()
    return closes.shift(-4 if dated_by == "Monday" else 0, freq="D")


def test_a_level_is_used_as_it_is_and_gets_no_equation():
    frames = simulate(120)
    level = pd.Series(np.random.default_rng(0).normal(0, 5, 120), frames["A"].index)
    result = run(
        {"FEAR": level} | frames,
        data={"transform": {"FEAR": "level"}, "derived": ["B.return_3"]},
        model={"kind": "subset-var", "forced": ["*:FEAR(1)"]},
        schedule={"window": 60, "retrain_every": 100},
        trading={"targets": "all"},
    )
    np.testing.assert_array_equal(seen(result, "FEAR"), level[4:])
    assert result.settings.trading.targets == ["A", "B"]
    assert set(result.models["equation"]) == {"A", "B"}
    assert "split" not in repr(result)


def test_a_table_of_features_gives_one_predictor_a_column():
    frames = simulate(120, "A", dividends=False)
    close = frames["A"]["Close"]
    features = pd.DataFrame({"gap": close - close.rolling(10).mean(), "rose": close.diff() > 0})
    data = {"changes": "level", "transform": {"A": "return"}}
    result = run(frames | {"features": features}, data=data)
    for name in features:
        np.testing.assert_array_equal(seen(result, name), features[name][10:])


def test_derived_series_equal_their_definitions():
    frames = with_ranges(simulate(120, "A"))
    bars, returns = frames["A"], frames["A"]["Adj Close"].pct_change()
    paid = bars["Close"].shift() * 0.008 * np.isin(np.arange(120), [17, 80])
    total = (bars["Close"] + paid) / bars["Close"].shift() - 1
    np.testing.assert_allclose(total[1:], returns[1:], atol=3e-4)
    expected = {
        "A.overnight": (bars["Open"] + paid) / bars["Close"].shift() - 1,
        "A.intraday": bars["Close"] / bars["Open"] - 1,
        "A.range": bars["High"] / bars["Low"] - 1,
        "A.volume_change": np.log(bars["Volume"]).diff(),
        "A.return_20": (1 + total).rolling(20).apply(np.prod) - 1,
        "A.volatility_5": (total**2).rolling(5).mean() ** 0.5,
    }
    result = run(frames, data={"derived": list(expected)})
    assert result.panel.listed == ["A"]
    for name, values in expected.items():
        np.testing.assert_allclose(seen(result, name), values[21:], atol=1e-12, err_msg=name)


def test_derived_series_of_weekly_bars_cover_the_whole_week():
    frames = with_ranges(simulate(250, "A", dividends=False))
    weeks = frames["A"].resample("W").agg({"Open": "first", "High": "max", "Low": "min"})
    weeks = weeks.join(frames["A"].resample("W").agg({"Close": "last", "Volume": "mean"}))
    expected = {
        "A.intraday": weeks["Close"] / weeks["Open"] - 1,
        "A.range": weeks["High"] / weeks["Low"] - 1,
        "A.volume_change": np.log(weeks["Volume"]).diff(),
    }
    result = run(frames, data={"derived": list(expected), "frequency": "weekly"})
    for name, values in expected.items():
        np.testing.assert_allclose(seen(result, name)[1:40], values[2:41], err_msg=name)


def test_a_weekly_predictor_is_refused_until_its_release_is_stated():
    frames = simulate(300, dividends=False)
    mixed = frames | {"B": weekly(frames["B"], "Monday")}
    with pytest.raises(InputError, match=r'B has a value about every 7 days.*"B" = "period"'):
        run(mixed)
    for delay, first_use in (("period", "06-18"), (4, "06-15"), ("9 days", "06-20")):
        closes = seen(run(mixed, data={"delay": {"B": delay}}), "B", "close")
        assert closes.index[closes == frames["B"]["Close"]["2018-06-15"]][0] == pd.Timestamp(
            f"2018-{first_use}"
        )


def test_every_mixture_that_could_leak_is_refused():
    daily = simulate(900, dividends=False)
    first, second = daily.values()
    month_ends = first.groupby(first.index.to_period("M")).tail(1)
    turns_weekly = pd.concat([second[["Close"]][:600], weekly(second[610:], "Monday")])
    mixtures = [
        ({"A": first, "B": turns_weekly}, {}),
        ({"A": first, "B": second[::3]}, {}),
        ({"A": month_ends, "B": weekly(second, "Monday")}, {}),
        ({"A": first[first.index.day_of_week == 2], "B": weekly(second, "Monday")}, {}),
        ({"A": first, "B": weekly(second, "Monday")}, {"data": {"frequency": "weekly"}}),
    ]
    for frames, sections in mixtures:
        with pytest.raises(InputError, match="Say when each is known"):
            run(frames, **sections)
    with pytest.raises(InputError, match="Trade it in a run of its own"):
        run({"A": first, "B": weekly(second, "Friday")}, trading={"targets": "all"})


def test_series_on_the_clocks_own_frequency_or_a_finer_one_need_no_delay():
    first, second = simulate(400, dividends=False).values()
    fridays = weekly(first, "Friday")
    for predictor in (second, weekly(second, "Friday"), weekly(second, "Monday")):
        closes = seen(run({"A": fridays, "B": predictor}), "B", "close")
        assert closes["2018-06-15"] == second["Close"]["2018-06-15"]


@pytest.mark.parametrize("step", [pd.Timedelta(days=1), pd.offsets.BDay()])
def test_a_daily_predictor_dated_a_day_early_is_refused_and_a_delay_mends_it(step):
    target, other = (each["Close"] for each in simulate(300, dividends=False).values())
    twin = target * other**0.5
    early = {"A": target, "B": twin.set_axis(twin.index - step)}
    with pytest.raises(InputError, match=r'B seems to be dated a day early.*"B" = "1 day"'):
        run(early)
    mended = seen(run(early, data={"delay": {"B": "1 day"}}), "B", "close")
    np.testing.assert_array_equal(mended, twin[1:])


def test_a_market_that_really_trades_on_sundays_is_not_taken_for_misdated():
    days = pd.bdate_range("2018-01-02", periods=300, freq="C", weekmask="Sun Mon Tue Wed Thu")
    tel_aviv = simulate(300, "A") | simulate(symbols="B", seed=1, dates=days)
    coin_leads = simulate(dates=pd.date_range("2018-01-02", periods=500), lead=0.8)
    coin_leads["A"] = coin_leads["A"].loc[trading_days(300)]
    for frames in (tel_aviv, coin_leads):
        assert seen(run(frames), "B", "close")["2018-06-13"] == frames["B"]["Close"]["2018-06-13"]


def test_a_monthly_value_is_valid_from_its_release_until_the_next_is_due():
    frames = simulate(400, "A") | {"CPI": monthly_series("2017-06-01", "2019-02-01")}
    data = {"transform": {"CPI": "level"}, "delay": {"CPI": "period + 14 days"}}
    result = run(frames, data=data, schedule={"window": 100})
    used = seen(result, "CPI")
    assert used["2018-06-13":"2018-06-14"].tolist() == list(frames["CPI"]["2018-04":"2018-05"])
    # February's value is the last. March's is due in mid-April, and ten more days are allowed.
    flat = result.signals.dropna(subset="reason")
    assert "2019-04-29" < str(flat["date"].iloc[0]) < "2019-05-04"
    assert flat["date"].tolist() == list(used[flat["date"].iloc[0] :].index)


def test_monthly_bars_end_on_each_finished_months_last_trading_day():
    frames = simulate(dates=trading_days(900, "2020-11-02"), dividends=False)
    sections = {"schedule": {"window": 12, "retrain_every": 1}}
    for end, last in (("2024-03-27", "2024-02-29"), ("2024-03-28", "2024-03-28")):  # Good Friday
        result = run(frames, data={"frequency": "monthly", "end": end}, **sections)
        assert result.panel.dates[-1] == pd.Timestamp(last)
    months = frames["A"].resample("ME").agg({"Open": "first", "Close": "last"})[:"2024-03"]
    np.testing.assert_allclose(seen(result, "A"), months["Close"].pct_change()[1:])
    np.testing.assert_allclose(seen(result, "A", "open"), months["Open"][1:])
    assert result.panel.periods_per_year == 12
    assert str(next_period_end("XNYS", result.panel.dates[-2].date(), "monthly")) == "2024-03-28"


@pytest.mark.parametrize(
    ("step", "periods"),
    {"B": 252, "D": 365, "2B": 130, "W": 52, "2W": 26, "SMS": 24, "BME": 12, "QS": 4}.items(),
)
def test_periods_a_year_follow_any_spacing(step, periods):
    dates = pd.date_range("1950-01-02", periods=120, freq=step)
    assert periods_per_year(dates) == pytest.approx(periods, rel=0.01)
    assert periods_per_year(dates.delete(range(50, 60))) == pytest.approx(periods, rel=0.01)


def test_a_benchmark_and_a_cash_rate_stay_out_of_the_model():
    frames = simulate(80, ["BENCH", "A", "B"])
    rate = pd.Series(np.linspace(-0.5, 2, 80), frames["A"].index)
    result = run(
        frames | {"BILL": rate},
        trading={"benchmark": "BENCH", "targets": "all"},
        costs={"cash_rate": "BILL"},
    )
    alone = run({name: frames[name] for name in "AB"}, trading={"targets": "all"})
    pd.testing.assert_frame_equal(result.signals, alone.signals)


def test_a_holdout_cuts_the_data():
    frames = simulate(100)
    day = frames["A"].index[70]
    assert run(frames, trading={"holdout": day.date()}).panel.dates[-1] == frames["A"].index[69]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"data": {"derived": ["A.rsi"]}}, "A.rsi is not a derived series"),
        ({"data": {"derived": ["a.range"]}}, "Did you mean A?"),
        ({"data": {"derived": ["A.range"]}}, "the prices of A have no high"),
        ({"data": {"derived": ["A.return_500"]}}, "needs more than 500 bars"),
        ({"data": {"derived": ["A.intraday"]}, "trading": {"targets": "A.intraday"}}, "Name A in"),
        ({"data": {"delay": {"B": "soon"}}}, '"period + 15 days"'),
        ({"data": {"transform": {"A": "level"}}, "trading": {"targets": "A"}}, "not of a level"),
        ({"trading": {"benchmark": "C"}}, "trading.benchmark names C"),
        ({"trading": {"holdout": "2001-01-01"}}, "reserves every day of A"),
    ],
)
def test_bad_predictors_are_refused_with_the_remedy(sections, message):
    with pytest.raises(InputError) as refusal:
        run(simulate(60), **sections)
    assert message in str(refusal.value)


@pytest.mark.parametrize("frequency", ["as-given", "weekly"])
def test_a_runs_own_prices_give_the_same_run(frequency):
    frames = with_ranges(simulate(300, "ABC")) | {"CPI": monthly_series("2017-06", "2019-02")}
    data = {
        "frequency": frequency,
        "transform": {"CPI": "level"},
        "delay": {"CPI": "period + 14 days", "C": 2},
        "derived": ["A.range", "B.return_5"],
    }
    first = run(frames, data=data, trading={"targets": "all"})
    again = trader.backtest(first.settings, first.prices, db=None)
    assert again.panel.digest == first.panel.digest
    pd.testing.assert_frame_equal(again.pnl, first.pnl, check_exact=True)


def test_new_settings_apply_to_a_runs_own_prices():
    frames = simulate(300, dividends=False)
    exported = run(frames, data={"derived": ["B.intraday"]}).prices
    for data in ({}, {"delay": {"B": 2}}, {"frequency": "weekly"}, {"index": {"A": True}}):
        sections = {"data": data | {"transform": {"B": "difference"}}}
        pd.testing.assert_frame_equal(run(exported, **sections).pnl, run(frames, **sections).pnl)


def test_a_long_halt_is_waited_out_while_other_targets_trade():
    frames = with_ranges(simulate(120, dividends=False))
    halted = frames["B"]
    halted.iloc[60:80] = halted.iloc[59]["Close"]
    halted.loc[halted.index[60:80], ["Adj Close", "Volume"]] = [halted["Close"].iloc[59], 0]
    result = run(frames, trading={"targets": "all"})
    assert result.signals["reason"].isna().all()
    assert not result.trades.query("symbol == 'B'")["date"].isin(halted.index[60:80]).any()
