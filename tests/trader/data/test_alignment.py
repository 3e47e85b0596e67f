import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import quick, simulate, trading_days, write_prices
from tests.shared import SHARED, needs_shared
from trader.core.errors import InputError

EVERY_DAY = pd.date_range("2018-01-02", periods=300, name="Date")


def run(frames, **sections):
    return trader.backtest(quick(**sections), frames, db=None)


def known(result, symbol, column="bar_date"):
    return result.prices.query("symbol == @symbol").set_index("date")[column]


def on(exchange, symbol, seed):
    return simulate(symbols=[symbol], seed=seed, dates=trading_days(200, exchange=exchange))


@pytest.mark.parametrize(
    ("target", "predictor", "fill", "bar"),
    [
        ("N225", "GSPC", "same-close", "2018-06-12"),
        ("N225", "GSPC", "next-open", "2018-06-13"),
        ("N225", "SPY", "same-close", "2018-06-12"),
        ("GSPC", "N225", "same-close", "2018-06-13"),
        ("SPY", "BTC", "same-close", "2018-06-12"),
        ("SPY", "BTC", "next-open", "2018-06-13"),
        ("BHP.AX", "BTC-USD", "next-open", "2018-06-13"),
    ],
)
def test_a_predictor_is_used_only_once_it_has_closed(target, predictor, fill, bar):
    homes = {"N225": "XTKS", "GSPC": "XNYS", "SPY": "XNYS", "BHP.AX": "XASX"}
    frames = on(homes[target], target, 0) | on(homes.get(predictor, "24/7"), predictor, 1)
    assert known(run(frames, trading={"fill": fill}), predictor)["2018-06-13"] == pd.Timestamp(bar)


def test_sydney_in_summer_opens_before_the_crypto_day_ends():
    result = run(on("XASX", "BHP.AX", 0) | on("24/7", "BTC-USD", 1))
    assert known(result, "BTC-USD")["2018-02-14"] == pd.Timestamp("2018-02-13")


def test_same_close_on_an_unknown_calendar_is_refused_until_it_is_named():
    frames = on("XTKS", "TOYOTA", 0) | on("XNYS", "SPY", 1)
    with pytest.raises(InputError, match=r'data.exchange = \{ "TOYOTA"'):
        run(frames, trading={"fill": "same-close"})
    named = run(frames, trading={"fill": "same-close"}, data={"exchange": {"TOYOTA": "jpx"}})
    assert known(named, "SPY")["2018-06-13"] == pd.Timestamp("2018-06-12")


def test_a_yahoo_currency_is_not_traded_at_its_close_on_that_days_later_news():
    frames, trading = simulate(60, ["EURUSD=X", "SPY"]), {"fill": "same-close"}
    with pytest.raises(InputError, match="before SPY is known"):
        run(frames, trading=trading)
    bars = known(run(frames, trading=trading, data={"delay": {"SPY": 1}}), "SPY")
    assert (bars < bars.index).all()


def test_targets_on_two_calendars_and_unknown_exchanges_are_refused():
    with pytest.raises(InputError, match="N225 and GSPC trade on different calendars"):
        run(on("XTKS", "N225", 0) | on("XNYS", "GSPC", 1), trading={"targets": "all"})
    with pytest.raises(InputError, match="Did you mean XNYS"):
        run(simulate(), data={"exchange": {"A": "XNYSE"}})


def test_a_weekends_moves_count_towards_monday():
    frames = simulate(symbols="A") | simulate(symbols=["BTC"], dates=EVERY_DAY, dividends=False)
    close = frames["BTC"]["Close"]
    expected = close["2018-06-11"] / close["2018-06-08"] - 1
    assert known(run(frames), "BTC", "change")["2018-06-11"] == pytest.approx(expected)


def test_seven_day_markets_and_weekly_bars_annualise_by_their_own_year():
    cases = [
        (run(simulate(dates=EVERY_DAY)), 365),
        (run(simulate(dates=pd.date_range("2015-01-02", periods=99, freq="W-FRI"))), 52),
        (run(simulate(500), data={"frequency": "weekly"}), 52),
    ]
    for result, periods in cases:
        returns = result.pnl["equity"].pct_change()
        assert result.metrics["sharpe"] == pytest.approx(
            returns.mean() / returns.std() * periods**0.5
        )


def test_weekly_bars_end_on_each_finished_weeks_last_day_and_open_on_its_first():
    frames = simulate(300, dividends=False)
    result = run(frames, data={"frequency": "weekly", "end": "2019-03-06"})
    week = result.prices.query("symbol == 'A'").set_index("date")
    assert str(week.index[-1].date()) == "2019-03-01"
    daily = frames["A"].loc["2018-03-23":"2018-03-29"]  # Good Friday follows
    expected = [daily["Open"].iloc[1], daily["Close"].iloc[-1] / daily["Close"].iloc[0] - 1]
    assert week.loc["2018-03-29", ["open", "change"]].tolist() == pytest.approx(expected)


def test_a_late_and_negative_series_serves_through_delay_and_transform():
    frames = simulate(dividends=False)
    frames["B"] = frames["B"][["Close"]] - 100
    assert (frames["B"] < 0).any().item()
    result = run(frames, data={"transform": {"B": "difference"}, "delay": {"B": 2}})
    expected = frames["B"]["Close"].diff().shift(2)[3:]
    np.testing.assert_allclose(known(result, "B", "change")[1:], expected)


def test_after_ten_days_without_a_bar_the_position_goes_flat_with_the_reason():
    frames = simulate()
    dates = frames["B"].index
    frames["B"] = frames["B"].drop(dates[100:115])
    signals = run(frames).signals.set_index("date")
    assert list(signals.index[signals["signal"] == 0]) == list(dates[110:115])
    assert set(signals["reason"].dropna()) == {"B has had no bar for over 10 trading days"}


def test_late_listings_delistings_and_gaps_are_named():
    frames = simulate(300, "ABC")
    frames |= {"B": frames["B"][40:], "C": frames["C"][:250]}
    result = run(frames, trading={"targets": ["A", "C"]}, model={"kind": "long"})
    assert "when B does" in repr(result)
    assert "Prices end early for C on 2018-12-28" in repr(result)
    assert result.trades["fill"].iloc[-1] == "last-close"
    assert result.signals["signal"][-2:].tolist() == [1, 0]
    assert "A: no bars from 2018-05-24" in repr(
        run({"A": frames["A"].drop(frames["A"].index[100:130])})
    )
    with pytest.raises(InputError, match="C ends on 2018-02-13, before B starts"):
        run(frames | {"C": frames["C"][:30]})


def test_opens_that_mostly_copy_a_close_are_not_traded():
    frames = simulate()
    first = frames["A"]
    first.iloc[100:140, 0] = first["Close"].shift()[100:140]
    unreal = np.flatnonzero(known(run(frames), "A", "open").isna())
    assert unreal[1:].tolist() == list(range(110, 200))


def test_data_check_lists_each_kind_of_fault(cli):
    frames = simulate(300, "ABCDE", dividends=False)
    frames["A"] = frames["A"].drop(frames["A"].index[50:53])
    frames["B"]["Open"] = frames["B"]["Close"]
    frames["C"].iloc[70, 0] = 0
    frames["D"].iloc[200:] /= 4
    write_prices(frames)
    found = json.loads(cli("data", "check", "*.csv", "--json").out)
    assert [(row["symbol"], row["problem"], row["first"]) for row in found] == [
        ("A", "gap", "2018-03-15"),
        ("B", "stale opens", "2018-01-03"),
        ("C", "zero price", "2018-04-13"),
        ("D", "possible split", "2018-10-17"),
    ]
    assert "4:1 split" in cli("data", "check", "D.csv").out
    with pytest.raises(InputError, match=r'declare\.D\.2018-10-17 = "4:1"'):
        run(frames)


def test_data_check_of_a_config_tells_that_its_series_do_not_fit_together(cli):
    frames = simulate(100)
    write_prices({"A": frames["A"][:40], "B": frames["B"][60:]})
    Path("my.toml").write_text('[data]\nfiles = ["A.csv", "B.csv"]')
    (finding,) = json.loads(cli("data", "check", "my.toml", "--json").out)
    assert (finding["action"], finding["detail"][:20]) == ("refused", "A ends on 2018-02-28")
    assert "No problems found in 2 symbols" in cli("data", "check", "A.csv", "B.csv").out


@needs_shared
def test_the_nikkei_is_never_traded_before_the_sp_close_in_its_forecast():
    data = {"files": [SHARED / "data/world" / name for name in ("N225.csv", "GSPC.csv")]}
    model = {"data": data, "schedule": {"window": 250, "retrain_every": "quarter"}}
    at_close, at_open = (
        run(None, trading={"fill": fill}, **model) for fill in ("same-close", "next-open")
    )
    bars = known(at_close, "GSPC")
    assert (bars < bars.index).all()
    assert at_open.metrics["forecast_accuracy"] > 0.6
    assert max(at_open.metrics["hit_rate"], at_close.metrics["hit_rate"]) < 0.54


@needs_shared
def test_oil_predicts_through_its_negative_price():
    files = [SHARED / "data/etfs/SPY.csv", SHARED / "data/world/open/eia_wti.csv"]
    data = {"files": files, "start": "2020-01-02", "end": "2020-12-31"}
    with pytest.raises(InputError, match=r"eia_wti closes at -36\.98 on 2020-04-20"):
        run(None, data=data)
    result = run(
        None, data=data | {"transform": {"eia_wti": "difference"}, "delay": {"eia_wti": 1}}
    )
    assert known(result, "eia_wti", "close")["2020-04-21"] == -36.98
