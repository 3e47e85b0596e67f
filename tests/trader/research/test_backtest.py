import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from models.var import VAR
from tests.markets import ALL_COSTS, quick, simulate, write_config
from trader.core.errors import InputError

SUBSET = {"kind": "subset-var", "lags": 2}
MOMENTUM = """
class Momentum:
    lags = 1

    def __init__(self, fail=False):
        self.fail = fail

    def fit(self, returns):
        if self.fail and returns["A"].iloc[-1] < 0:
            raise ValueError("fell today")
        return {"mean": returns.mean()}

    def forecast(self, fit, returns):
        return returns.iloc[-1] + list(fit["mean"].values())
"""


def read(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_a_planted_lead_is_found_and_profits():
    config = quick(
        model=SUBSET, schedule={"window": 120, "retrain_every": "month"}, costs=ALL_COSTS
    )
    result = trader.backtest(config, simulate(800, "ABC", lead=0.5), db=None)
    planted = result.models.query("equation == 'A' and term == 'B(1)'")
    assert len(planted) == result.summary["retrainings"]
    assert 0.3 < planted["coefficient"].mean() < 0.55  # the true 0.5, shrunk
    assert result.metrics["sharpe_low"] > 2
    assert result.metrics["direction_p_value"] < 0.001
    assert result.summary["finding"] == "edge"


def test_noise_shows_no_edge():
    config = quick(model=SUBSET, schedule={"window": 120, "retrain_every": "month"})
    results = [trader.backtest(config, simulate(800, "ABC", seed), db=None) for seed in range(6)]
    assert all(result.metrics["sharpe_low"] <= 0 for result in results)
    assert all(result.summary["finding"] != "edge" for result in results)
    years = sum(result.summary["days"] for result in results) / 252
    assert abs(np.mean([result.metrics["sharpe"] for result in results])) < 3 / years**0.5


def test_the_number_of_jobs_changes_nothing():
    one, two = (
        trader.backtest(quick(model=SUBSET), simulate(symbols="ABCD"), db=None, jobs=jobs)
        for jobs in (1, 2)
    )
    for name in ("signals", "trades", "pnl", "models"):
        pd.testing.assert_frame_equal(one.table(name), two.table(name), check_exact=True)


def test_a_forecast_uses_the_scheduled_window_and_the_latest_returns():
    frames = simulate(80, dividends=False)
    returns = pd.DataFrame({name: frame["Close"] for name, frame in frames.items()}).pct_change()
    signals = trader.backtest(quick(), frames, db=None).signals.set_index("date")
    assert signals.index[0] == returns.index[40]
    window = returns.iloc[20:51].to_numpy()
    slopes = np.linalg.lstsq(np.c_[np.ones(30), window[:-1]], window[1:, 0])[0]
    assert signals.loc[returns.index[57], "forecast"] == pytest.approx(
        slopes @ [1, *returns.iloc[57]]
    )


@pytest.mark.parametrize(
    ("every", "first_two"),
    [
        ("week", ["2018-02-20", "2018-02-26"]),
        ("month", ["2018-03-01", "2018-04-02"]),
        ("quarter", ["2018-04-02", "2018-07-02"]),
    ],
)
def test_periods_retrain_on_their_first_trading_day(every, first_two):
    result = trader.backtest(quick(schedule={"retrain_every": every}), simulate(), db=None)
    assert list(result.models["date"].unique()[:2].strftime("%Y-%m-%d")) == first_two


def test_neither_the_start_nor_an_anchored_data_start_changes_a_signal():
    frames = simulate()
    dates = frames["A"].index.date
    whole = trader.backtest(quick(schedule={"anchor": dates[23]}), frames, db=None).signals
    config = quick(
        schedule={"anchor": dates[23]}, data={"start": dates[7]}, trading={"start": dates[77]}
    )
    late = trader.backtest(config, frames, db=None).signals
    assert late["date"][0].date() == dates[77]
    pd.testing.assert_frame_equal(
        late, whole[-len(late) :].reset_index(drop=True), check_exact=True
    )


def test_only_missing_fits_are_computed_whatever_the_costs():
    frames = simulate()
    short = trader.backtest(quick(data={"end": frames["A"].index[99].date()}), frames)
    longer = trader.backtest(quick(costs=ALL_COSTS, trading={"targets": "all"}), frames)
    other = trader.backtest(quick(model={"lags": 2}), frames)
    assert [(each.fits, each.cached_fits) for each in (short, longer, other)] == [
        (6, 0),
        (10, 6),
        (16, 0),
    ]


def test_an_interrupted_run_keeps_its_fits_and_stores_no_run(monkeypatch):
    fit, calls = VAR.fit_values, iter(range(5, -1, -1))

    def interrupted(*arguments):
        if not next(calls):
            raise KeyboardInterrupt
        return fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(VAR, "fit_values", interrupted)
        with pytest.raises(KeyboardInterrupt):
            trader.backtest(quick(), simulate(), jobs=1)
    assert trader.runs().empty
    assert trader.backtest(quick(), simulate()).cached_fits == 5


def test_an_index_is_forecast_while_its_fund_is_traded():
    frames = simulate(symbols=["^IDX", "B", "FUND"])
    result = trader.backtest(quick(trading={"instruments": {"^IDX": "FUND"}}), frames, db=None)
    models = {name: frames[name] for name in ("^IDX", "B")}
    alone = trader.backtest(quick(), models, db=None)
    # The fund has an open to fill at, so it trades the next day's forecast.
    next_day = trader.backtest(quick(trading={"fill": "same-close"}), models, db=None)
    pd.testing.assert_frame_equal(result.signals, next_day.signals)
    assert set(result.trades["symbol"]) == {"FUND"}
    assert (result.summary["fills"], alone.summary["fills"]) == (
        {"next-open": 1},
        {"next-close": 1},
    )
    assert "untradable, and has no dividends" in repr(alone)
    assert "price index" not in repr(result)


def test_a_failed_fit_is_stored_and_leaves_the_position_flat_until_the_next():
    Path("mine.py").write_text(MOMENTUM)
    config = quick(model={"kind": "mine.py:Momentum", "options": {"fail": True}})
    result = trader.backtest(config, simulate(), jobs=2)
    errors = result.models.groupby("date")["error"].first()
    assert set(errors.dropna()) == {"Momentum, line 10: ValueError: fell today"}
    failed = errors.notna().reindex(result.signals["date"], method="ffill").to_numpy()
    assert 0 < failed.mean() < 1
    assert ((result.signals["signal"] == 0) == failed).all()
    assert result.signals["reason"][failed].str.contains("fell today").all()


def test_editing_a_forecaster_refits_it_and_deleting_it_keeps_the_run_readable():
    path, config = Path("mine.py"), quick(model={"kind": "mine.py:Momentum"})
    counts = []
    for source in (MOMENTUM, MOMENTUM, MOMENTUM + "# edited"):
        path.write_text(source)
        counts.append(trader.backtest(config, simulate(), jobs=1).fits)
    path.unlink()
    assert counts == [16, 0, 16]
    assert set(trader.load(1).models["term"]) == {"mean.A", "mean.B"}


@pytest.mark.parametrize("combine", ["vote", "mean"])
def test_an_ensemble_combines_its_members_cached_fits(combine):
    frames, members = simulate(), [{"kind": "var"}, {"kind": "var", "lags": 2}, {"kind": "long"}]
    schedule = {"window": 35}
    alone = [
        trader.backtest(quick(model=member, schedule=schedule), frames).signals["forecast"]
        for member in members
    ]
    model = {"kind": "ensemble", "members": members, "combine": combine}
    together = trader.backtest(quick(model=model, schedule=schedule), frames)
    assert (together.fits, together.cached_fits) == (0, 48)
    expected = np.sum(np.sign(alone) if combine == "vote" else alone, axis=0)
    np.testing.assert_array_equal(together.signals["signal"], np.sign(expected))


def test_ruin_is_reported_and_ends_the_run():
    frames = simulate()
    frames["A"].iloc[120:] *= 0.3
    config = quick(model={"kind": "long"}, positions={"weights": {"A": 3}})
    config["data"] = {"declare": {"A": {str(frames["A"].index[120].date()): "real"}}}
    result = trader.backtest(config, frames, db=None)
    assert result.pnl["date"].iloc[-1] == result.signals["date"].iloc[-1] == frames["A"].index[120]
    assert "Ruined" in repr(result)


def test_a_run_is_shown_and_exported_after_its_files_are_gone(cli):
    config = write_config(simulate(), costs=ALL_COSTS)
    printed = json.loads(cli("backtest", config, "--json", "--set", "trading.fill=same-close").out)
    direct = trader.load(printed["run"])
    for path in Path().glob("*.csv"):
        path.unlink()
    assert json.loads(cli("show", 1, "--json").out)["metrics"] == printed["metrics"]
    assert "same-close fills are untradable" in cli("show", 1).out
    assert "untradable" in cli("runs").out
    leading = {
        "signals": "date symbol forecast signal",
        "trades": "date symbol quantity price fee",
        "pnl": "date equity cash fees",
        "models": "date model equation term coefficient",
        "prices": "date symbol",
    }
    for name, columns in leading.items():
        assert cli("export", 1, name).out.startswith(columns.replace(" ", ","))
    assert read(cli("export", 1, "pnl"))["equity"].tolist() == direct.pnl["equity"].tolist()
    assert "Did you mean trades?" in cli("export", 1, "trade", code=2).err


def test_names_that_look_like_code_stay_text(cli):
    frames = simulate(symbols=["=1+1", "[red]x"])
    cli(
        "backtest",
        write_config(
            frames,
            data={"files": ["*.csv"]},
            trading={"targets": "all"},
            name="'); DROP TABLE runs;--",
        ),
    )
    assert set(read(cli("export", 1, "trades"))["symbol"]) == {"'=1+1", "[red]x"}
    assert "'=1+1(1)" in set(read(cli("export", 1, "models"))["term"])
    assert "[red]x" in cli("show", 1).out
    assert "DROP TABLE" in cli("runs").out


def test_a_wide_file_and_a_dataframe_give_the_same_run():
    closes = pd.DataFrame({name: frame["Close"] for name, frame in simulate().items()})
    closes.to_csv("wide.csv")
    from_file = trader.backtest(quick(data={"files": "wide.csv"}))
    from_frame = trader.backtest(quick(), closes)
    assert from_frame.fits == 0
    pd.testing.assert_frame_equal(from_file.pnl, from_frame.pnl)


def _broken(change):
    frames = simulate()
    change(frames)
    return frames


@pytest.mark.parametrize(
    ("setting", "frames", "message"),
    [
        ("schedule.windw=60", simulate(), "Did you mean schedule.window?"),
        ("model.window=60", simulate(), "Did you mean schedule.window?"),
        ("model.lgas=2", simulate(), "Did you mean model.lags?"),
        ("lags=2", simulate(), "Did you mean model.lags?"),
        ("model.kind=subsetvar", simulate(), "Did you mean subset-var?"),
        ("model.kind=none.py:Model", simulate(), "Cannot read the file in model.kind"),
        ("schedule.retrain_every=0", simulate(), "week, month, quarter or a count"),
        ("costs.borrow_rate=3", simulate(), "costs.borrow_rate = 3"),
        ("data.start=2018", simulate(), "write a date as"),
        ("data.files=[AA.csv]", simulate(), "Did you mean A.csv?"),
        ("trading.targets=[a]", simulate(), "Did you mean A?"),
        ("trading.start=2018-01-10", simulate(), "Too little history before 2018-01-10"),
        ("trading.start=2030-01-01", simulate(), "after the data ends"),
        ("schedule.window=500", simulate(), "Too little history"),
        ("schedule.anchor=2010-01-04", simulate(), "outside the data"),
        ("positions.neutral=1", simulate(), "needs 2 targets"),
        ("model={predictors=[A,B]}", simulate(), "none is left to trade"),
        ("data.delay.A=1", simulate(), "A is traded"),
        ("name=x", _broken(lambda f: f.update(B=f["B"] * 0 + 5)), "B is constant"),
        ("name=x", _broken(lambda f: f.update(B=f["A"] * 3)), "A and B are duplicates"),
        (
            "name=x",
            _broken(lambda f: f["B"].iloc.__setitem__(9, -1)),
            "B closes at -1 on 2018-01-16",
        ),
    ],
)
def test_bad_input_names_its_cause_and_stores_no_run(cli, setting, frames, message):
    assert message in cli("backtest", write_config(frames), "--set", setting, code=2).err
    assert trader.runs().empty


def test_bad_input_raises_from_python():
    with pytest.raises(InputError, match="Cannot read the config"):
        trader.backtest("missing.toml")
    with pytest.raises(InputError, match="Prices go second"):
        trader.backtest(simulate()["A"])
    with pytest.raises(InputError, match="Prices are a DataFrame"):
        trader.backtest({}, "SPY.csv")


@pytest.mark.parametrize(
    "kind",
    [
        "subset-var",
        "var",
        "bvar",
        "lasso-var",
        "arma",
        "arma-garch",
        "xgboost-var",
        "ensemble",
        "long",
        "mine.py:Momentum",
    ],
)
def test_every_kind_works_in_backtest_paper_sweep_and_fit(cli, kind):
    Path("mine.py").write_text(MOMENTUM)
    frames = simulate(170, lead=0.5)
    model, start = {"kind": kind, "max_order": [1, 1]}, frames["A"].index[150].date()
    config = write_config(
        frames, model=model, schedule={"window": 120}, trading={"start": start, "targets": "all"}
    )
    backtest = trader.backtest(config, jobs=1)
    assert backtest.signals["reason"].isna().all()
    assert trader.sweep(config, vary={"costs.slippage_bps": [0, 1]}).fits == 0
    for day in (frames["A"].index[155], None):
        trader.paper.step(config, as_of=day, db="paper.db", jobs=1)
    pd.testing.assert_frame_equal(
        trader.load("account", db="paper.db").pnl, backtest.pnl, check_exact=True
    )
    assert trader.paper.verify(config, db="paper.db", jobs=1).ok
    latest = backtest.signals.tail(2).set_index("symbol")["forecast"]
    assert set(json.loads(cli("fit", config, "--json").out)["next_forecast"]) == set(latest.index)
