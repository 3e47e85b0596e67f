"""`trader leads`: which series lead which, at what lag, how strongly, and since when."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats
from models.leads.inclusion import lead_probabilities, without_leads
from models.leads.system import Banded, LeadSystem, Pair, fit_leads
from models.subset.model import SubsetVAR
from storage.database import DEFAULT_DB, Database, DatabaseSource
from strategies.rules import BASIS_POINT
from trader.analysis.misdating import dated_early
from trader.analysis.significance import Z_95
from trader.config.reader import ConfigSource, read_config
from trader.config.settings import Settings
from trader.data.dataset import (
    build_dataset,
    check_series,
    model_symbols,
    resolve_targets,
    untradable_series,
)
from trader.data.exported_panel import without_derived
from trader.data.panel import STALE_AFTER, Panel
from trader.data.sources import Prices, load_listings
from trader.engine.executors import Workers
from trader.results.leads import FALSE_DISCOVERY_RATE, Leads

# The most windows that the subset VAR is fitted to, and how many of them are made into noise.
WINDOWS, NOISE_WINDOWS = 40, 10
NOISE_QUANTILE = 0.99


def leads(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Leads:
    """Test every series for a lead on every other, given all the rest, up to `model.lags` back.

    Returns the tests as a `Leads`. No run is stored, and `db` only keeps downloads.

        found = trader.leads({"model": {"lags": 2}})
        found.leads, found.tests, found.inclusion, found.responses
    """
    settings = read_config(config).settings()
    with Database(db if settings.data.symbols and prices is None else None) as database:
        listings = load_listings(settings, database, prices)
    symbols = list(without_derived(listings))
    settings = resolve_targets(settings, symbols)
    series = _whole_series(symbols, settings)
    followers = _followers(series, settings)
    parts = [f"{name}.{part}" for name in followers for part in ("overnight", "intraday")]
    derived = list(dict.fromkeys(settings.data.derived + parts))
    dataset = build_dataset(listings, settings.changed("data", derived=derived))
    panel = dataset.panel
    check_series(panel, series)

    returns = pd.DataFrame(panel.change[1:, panel.columns(series)], panel.dates[1:], series)
    model = _subset_var(settings, [name for name in series if name not in followers])
    # A day without a bar has no return, and the next day's spans two: it would fake a longer lag.
    traded = panel.age[:, panel.columns(series)] == 0
    system = fit_leads(
        returns,
        model.lags,
        [series.index(name) for name in followers],
        traded[1:] & traded[:-1],
        _parts_of_day(panel, series, followers),
    )
    responses, shares = system.responses()
    tests = _tests(system, shares, returns, model.lags, settings)
    _mark_misdated(tests, panel, settings)
    notes, window = list(dataset.notes), settings.schedule.window
    try:
        ends, inclusion, noise = _through_time(model, returns, window, Workers(jobs))
    except ModelError as error:
        ends, inclusion, noise = [], np.empty((0, len(series), len(series))), math.nan
        notes.append(f"Leads are not followed through time. {error}")
    pairs = pd.MultiIndex.from_frame(tests[["leader", "follower"]])
    positions = [returns.columns.get_indexer(tests[role]) for role in ("follower", "leader")]
    # A series that has stopped would seem to have lost its leads.
    stopped = panel.age[1:, panel.columns(series)][ends] > STALE_AFTER
    inclusion[stopped[:, :, None] | stopped[:, None, :]] = np.nan
    return Leads(
        tests=tests,
        inclusion=pd.DataFrame(inclusion[:, *positions], returns.index[ends], pairs),
        noise_level=noise,
        responses=_response_table(responses, tests, positions),
        span=(returns.index[0].date(), returns.index[-1].date()),
        lags=model.lags,
        window=window,
        data_notes=notes,
    )


def _whole_series(symbols: list[str], settings: Settings) -> list[str]:
    """What models see, except that a symbol stays whole where they see the two parts of its day."""
    parts = {part for symbol in symbols for part in settings.data.parts_of(symbol)}
    derived = [name for name in settings.data.derived if name not in parts]
    return model_symbols(symbols + derived, settings)


def _followers(series: list[str], settings: Settings) -> list[str]:
    """Prices known on their own day. A series that is published late trails everything."""
    others = [*untradable_series(series, settings), *settings.model.get("predictors", [])]
    return [name for name in series if name not in others and not settings.data.delay.get(name)]


def _subset_var(settings: Settings, predictors: list[str]) -> SubsetVAR:
    """The default subset VAR, whose probabilities are calibrated, at the config's lags."""
    chosen = {key: settings.model[key] for key in ("lags", "seed") if key in settings.model}
    return SubsetVAR(**chosen, predictors=tuple(predictors))


def _parts_of_day(panel: Panel, series: list[str], followers: list[str]) -> dict[str, Floats]:
    """The move up to the quoted open, and the move after an open that an order could get."""
    overnight, tradable = np.zeros((2, len(panel) - 1, len(series)))
    columns = [series.index(name) for name in followers]
    night, day = (
        panel.change[1:, panel.columns([f"{name}.{part}" for name in followers])]
        for part in ("overnight", "intraday")
    )
    overnight[:, columns] = np.where(day.any(axis=0), night, 0.0)
    tradable[:, columns] = np.where(np.isnan(panel.open[1:, panel.columns(followers)]), 0.0, day)
    return {"overnight": overnight, "tradable": tradable}


def _tests(
    system: LeadSystem,
    shares: Banded,
    returns: pd.DataFrame,
    lags: int,
    settings: Settings,
) -> pd.DataFrame:
    """One row per pair, the strongest evidence first."""
    names, days, spread = returns.columns, returns.index[lags:].date, returns.std().to_numpy()
    rows = []
    for pair, q_value in zip(system.pairs, system.q_values, strict=True):
        at, span = (pair.follower, pair.leader), pair.span
        is_return = settings.data.transform_of(names[pair.follower]) == "return"
        to_bps = spread[pair.leader] / BASIS_POINT if is_return else math.nan
        rows.append(
            {
                "leader": names[pair.leader],
                "follower": names[pair.follower],
                "lag": pair.test.lag,
                "coefficient": pair.coefficient,
                "t_ratio": pair.t_ratio,
                "effect_bps": pair.coefficient * to_bps,
                "p_value": pair.test.p_value,
                "q_value": q_value,
                "wald_p_value": pair.test.joint_p_value,
                **_timing(pair, to_bps),
                "since": None if span.first is None else days[span.first],
                "until": None if span.last is None else days[span.last],
                "variance_share": shares.estimate[at],
                "variance_share_low": shares.lower[at],
                "variance_share_high": shares.upper[at],
            }
        )
    return pd.DataFrame(rows).sort_values("p_value", kind="stable", ignore_index=True)


def _mark_misdated(tests: pd.DataFrame, panel: Panel, settings: Settings) -> None:
    """Change the timing of each tradable lead that comes from wrong dates."""
    found = tests[(tests["timing"] == "tradable") & (tests["q_value"] <= FALSE_DISCOVERY_RATE)]
    rows = {(lead.leader, lead.follower): lead.Index for lead in found.itertuples()}
    for pair in dated_early(panel, settings, rows):
        tests.loc[rows[pair], "timing"] = "misdated"


def _timing(pair: Pair, to_bps: float) -> dict[str, Any]:
    """When the follower reacts: before an order sent on the leader's close can fill, or after."""
    (night, night_ratio), (day, day_ratio) = pair.parts["overnight"], pair.parts["tradable"]
    if pair.test.lag > 1:  # There is time to fill first, even at the next close.
        day, day_ratio = pair.coefficient, pair.t_ratio
    sign = np.sign(pair.coefficient)
    timing = "untradable"
    if sign * day_ratio > Z_95:
        timing = "tradable"
    elif sign * night_ratio > Z_95:
        timing = "overnight"
    elif day_ratio:
        timing = "unclear"
    return {
        "timing": timing,
        "overnight_share": night / pair.coefficient if night_ratio else math.nan,
        "tradable_bps": day * to_bps,
    }


def _through_time(
    model: SubsetVAR, returns: pd.DataFrame, window: int, workers: Workers
) -> tuple[list[int], Floats, float]:
    """Each window's last row; its lead probabilities (windows, follower, leader); and a probability
    that noise rarely exceeds."""
    model.check(list(returns.columns), window)
    length = window + model.lags
    # Half a window apart, or further if there would be too many. The last row ends one.
    step = max(length // 2, math.ceil((len(returns) - length + 1) / WINDOWS), 1)
    ends = list(range(len(returns) - 1, length - 2, -step))[::-1]
    windows = [returns[end + 1 - length : end + 1] for end in ends]
    if not windows:
        raise ModelError(f"The data is shorter than schedule.window, {window:,} rows.")
    picks = np.linspace(0, len(windows) - 1, NOISE_WINDOWS).round().astype(int)
    tasks = windows + [without_leads(windows[pick], seed) for seed, pick in enumerate(picks)]
    calls = (partial(lead_probabilities, model, task) for task in tasks)
    found = np.array(list(workers.run(calls, [model] * len(tasks))))
    noise = found[len(windows) :]
    if np.isnan(noise).all():
        raise ModelError("The subset VAR cannot be fitted to any window.")
    return ends, found[: len(windows)], float(np.nanquantile(noise, NOISE_QUANTILE))


def _response_table(responses: Banded, tests: pd.DataFrame, positions: list[Any]) -> pd.DataFrame:
    periods = len(responses.estimate)
    table = tests.loc[tests.index.repeat(periods), ["leader", "follower"]].reset_index(drop=True)
    table["period"] = np.tile(np.arange(1, periods + 1), len(tests))
    for name, values in zip(("response", "lower", "upper"), responses, strict=True):
        table[name] = values[:, *positions].T.ravel()
    return table
