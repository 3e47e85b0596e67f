import json

import numpy as np
import pandas as pd
import pytest

import trader
from benchmarks.bands import coverage
from models import bands
from tests.markets import quick, simulate, trading_days, write_config


def clustered(days, seed=0):
    """Unpredictable returns with fat tails, whose variance comes in bursts."""
    shocks = np.random.default_rng(seed).standard_t(5, (days, 2)) / (5 / 3) ** 0.5
    variance, rows = np.ones(2), []
    for shock in shocks:
        rows.append(shock * variance**0.5)
        variance = 0.02 + 0.12 * rows[-1] ** 2 + 0.86 * variance
    return pd.DataFrame(rows, trading_days(days), ["A", "B"]) / 100


def closes(returns):
    return 100 * (1 + returns).cumprod()


def test_bands_cover_calm_and_turbulent_days_even_for_a_model_that_overfits():
    shares = coverage(trader.VAR(lags=10), clustered(2000), window=60)
    assert 0.93 < shares["all days"] < 0.97
    assert 0.93 < shares["5 days ahead"] < 0.97
    assert shares["turbulent days"] > 0.9


def test_bands_cover_when_the_earlier_fits_had_far_fewer_rows_than_the_window():
    model, inside = trader.VAR(lags=15), []
    for window in np.random.default_rng(0).normal(size=(400, 76, 2)):
        history, outcome = window[:-1], window[-1]
        earlier = bands.refit_earlier(model, history, ["A", "B"], len(history))
        errors = bands.forecast_errors(bands.past_forecasts(model, earlier, history, 1), history)
        forecast = model.forecast(model.fit(pd.DataFrame(history)), history)
        inside.append(abs(outcome - forecast) <= bands.half_widths(errors))
    assert 0.93 < np.mean(inside) < 0.97


def test_half_widths_are_their_definition():
    errors = np.random.default_rng(0).normal(size=(39, 3, 1))
    errors[-1, 1], errors[10:, 2] = np.nan, np.nan
    recent = np.mean(errors[:19, 0] ** 2)
    seen, volatility = [recent], []
    for error in [*errors[:, 0, 0], 0]:
        volatility.append((0.9 * recent + 0.1 * np.mean(seen)) ** 0.5)
        recent = 0.92 * recent + 0.08 * error**2
        seen.append(error**2)
    first, second = (sorted(abs(errors[: 39 - k, k, 0]) / volatility[: 39 - k]) for k in (0, 1))
    expected = np.array([first[38 - 1], second[37 - 1], second[37 - 1]]) * volatility[-1]
    np.testing.assert_allclose(bands.half_widths(errors)[:, 0], expected)


def test_a_band_widens_at_once_in_a_storm():
    returns = clustered(700) / 2
    returns.iloc[-4:] = [[-0.06, -0.07], [-0.09, -0.06], [0.05, 0.05], [-0.12, -0.08]]
    calm, stormy = (
        np.ptp(trader.fit(quick(schedule={"window": 250}), closes(each), db=None).next_band["A"])
        for each in (returns[:-4], returns)
    )
    assert stormy > 0.15 > 4 * calm


@pytest.mark.parametrize(("fill", "step"), [("same-close", 1), ("next-close", 2)])
def test_the_answer_is_the_step_that_would_be_traded(fill, step):
    result = trader.fit(quick(trading={"fill": fill}), simulate(), db=None)
    row = result.models[0].forecasts.set_index(["series", "step"]).loc["A", step]
    assert result.next_forecast == {"A": row.forecast}
    assert result.next_band["A"] == pytest.approx((row.lower, row.upper))
    assert ("after next" in str(result)) == (step == 2)


def test_an_ensemble_of_equals_has_their_band():
    members = ["var", {"kind": "bvar", "tightness": 1e6}]
    alone, together = (
        trader.fit(quick(model=model), simulate(600), db=None).next_band["A"]
        for model in ({}, {"kind": "ensemble", "members": members})
    )
    assert together == pytest.approx(alone)


def test_without_history_there_is_no_band_and_a_note_says_so():
    result = trader.fit(quick(), simulate(32), db=None)
    assert np.isnan(result.next_band["A"]).all()
    assert "Give more history" in " ".join(str(result).split())


def test_the_command_leads_with_the_answer_and_keeps_the_rest_behind_flags(cli):
    config = write_config(simulate(), model={"lags": 5})
    whole = json.loads(cli("fit", config, "--json").out)
    brief = cli("fit", config).out
    assert f"The forecast for A is {whole['next_forecast']['A']:+.2%}" in brief.splitlines()[2]
    assert len(brief.splitlines()) < 25
    assert "Mardia" not in brief
    assert "Mardia" in cli("fit", config, "--details").out
    assert "Forecasts of each step" in cli("fit", config, "--steps", 3).out
    assert len(whole["models"][0]["forecasts"]) == 2 * 10
    assert "from 1 to 250" in cli("fit", config, "--steps", 0, code=2).err
    both = cli("fit", config, "--set", "trading.targets=all").out
    assert both.count("the next day") == 2
