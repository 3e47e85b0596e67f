"""Explain a day: from the fit and its terms to the order, the position and the P&L."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis.attribution import daily_pnl
from trader.config.settings import model_label
from trader.engine.horizon import held_days
from trader.reporting import fits
from trader.reporting.contributions import Contributions, Spell
from trader.reporting.document import Block, DayPicker, Plain, Section
from trader.reporting.figures import rounded
from trader.reporting.privacy import without_folders
from trader.results.backtest import Result

if TYPE_CHECKING:
    from trader.accounts.statement import Statement

# A file explains its latest days, as far as these limits allow. Each is a total over all targets,
# and a product is one term's contribution on one day.
MOST_DAYS, MOST_FITS, MOST_PRODUCTS = 16_000, 3_000, 500_000
# The contributions that are listed by name, over all days. The smallest are given as one sum.
TERMS_LISTED, MOST_TERMS_A_DAY = 180_000, 31
# The share of a forecast by which its terms may miss it through rounding.
ROUNDING = 1e-6


def day_section(result: Result) -> Section:
    days = Days(result)
    caption = (
        "Pick a date and a target. A forecast is made at the close, its sign is the signal, and an"
        f" order follows if the position must change. {fits.TERM_NAMES} A term's contribution is"
        " its value times its coefficient."
    )
    picker = DayPicker(result.portfolio.pnl.index, days.explain, days.in_file())
    return Section(
        "Explain a day",
        [Block("From the forecast to the profit or loss (P&L)", caption, picker, export="signals")],
    )


class Days:
    """A run's days, by their row in its P&L."""

    def __init__(self, result: Result) -> None:
        self._result, self._portfolio = result, result.portfolio
        self._dates = result.portfolio.pnl.index
        self._retrainings = fits.retraining_days(result)

    def in_file(self) -> range:
        """The latest rows that a report has room for."""
        settings, panel = self._result.settings, self._result.panel
        models, targets = settings.model.get("members", [settings.model]), len(settings.traded)
        terms = sum(len(panel.symbols) * model.get("lags", 0) + 1 for model in models)
        length = max(1, min(MOST_DAYS, MOST_PRODUCTS // terms) // targets)
        most_fits = max(1, MOST_FITS // (targets * len(models) * held_days(settings, panel)))
        first_fit = self._dates.searchsorted(self._retrainings[-most_fits:][0])
        return range(max(len(self._dates) - length, first_fit), len(self._dates))

    def explain(self, rows: range) -> Plain:
        """What day.js shows. Each array has an item for each of `rows`."""
        portfolio, within = self._portfolio, slice(rows.start, rows.stop)
        spells = list(self._spells(self._dates[within]))
        lengths = [len(spell) for spell in spells]
        fit_dates = pd.DatetimeIndex([spell.panel.dates[spell.fitted] for spell in spells])
        pnl = np.diff(portfolio.equity, prepend=self._result.settings.trading.cash)[within]
        count = portfolio.signals.shape[1]
        most = min(MOST_TERMS_A_DAY, TERMS_LISTED // (len(rows) * count))
        orders = self._orders(self._dates[within])
        return {
            "dates": self._dates[within],
            "fitName": np.repeat([model_label(spell.settings.model) for spell in spells], lengths),
            "fitDate": fit_dates.repeat(lengths),
            "equity": portfolio.equity[within].round(2),
            "pnl": pnl.round(2),
            "interest": (pnl - self._pnl[within].sum(axis=1)).round(2),
            "unfilledOn": self._unfilled_on(),
            "targets": [
                self._target(column, within, orders)
                | {"horizon": [words for spell in spells for words in spell.horizons(column)]}
                | _largest_terms(
                    [spell.contributions(column) for spell in spells],
                    portfolio.forecasts[within, column],
                    most,
                )
                for column in range(count)
            ],
        }

    def _spells(self, dates: pd.DatetimeIndex) -> Iterator[Spell]:
        """`dates`, split wherever the fit or an account's settings change."""
        changes = [pd.Timestamp(after) for after, _ in self._portfolio.terms if after]
        in_force = self._retrainings.searchsorted(dates, side="right") - 1
        starts = {*np.flatnonzero(np.diff(in_force)) + 1, *dates.searchsorted(changes, "right")}
        edges = sorted({0, *starts, len(dates)})
        used = self._retrainings[np.unique(in_force)]
        retrainings = dict(zip(used, fits.retrainings(self._result, used), strict=True))
        for first, end in itertools.pairwise(edges):
            settings, panel = fits.terms_on(self._result, dates[first])
            day, row = self._retrainings[in_force[first]], panel.row(dates[first])
            fitted = panel.row(fits.window_end(self._result, day))
            yield Spell(settings, panel, retrainings[day], fitted, slice(row, row + end - first))

    def _target(self, column: int, within: slice, orders: dict[str, Any]) -> Plain:
        portfolio, settings = self._portfolio, self._result.settings
        target, traded = settings.trading.targets[column], settings.traded[column]
        signals, width = portfolio.history.signals, len(settings.traded)
        first = within.start * width + signals["symbol"].array[:width].tolist().index(target)
        reasons = signals["reason"].array[first : within.stop * width : width].fillna("").tolist()
        is_own = orders["symbol"] == traded
        return {
            "name": target,
            "label": fits.target_choice(settings, target).label,
            "inPercent": settings.data.transform_of(target) == "return",
            "forecast": rounded(portfolio.forecasts[within, column]),
            "reason": [without_folders(reason).rstrip(".") or None for reason in reasons],
            "signal": portfolio.signals[within, column].astype(int),
            "shares": rounded(portfolio.shares.to_numpy()[within, column], 6),
            "weight": portfolio.weights[within, column].round(4),
            "close": rounded(portfolio.days.close[within, portfolio.days.symbols.index(traded)], 6),
            "pnl": self._pnl[within, column].round(2),
            "trades": {name: values[is_own] for name, values in orders.items() if name != "symbol"},
        }

    def _orders(self, dates: pd.DatetimeIndex) -> dict[str, Any]:
        """Columns of the orders sent or filled on `dates`. One that is still open has no `date`."""
        trades = self._portfolio.history.trades
        trades = trades[trades["date"].searchsorted(dates[0]) :]
        waited = trades["fill"].isin(["next-open", "next-close"]).to_numpy()
        orders = trades.assign(
            ordered=self._dates[self._dates.get_indexer(trades["date"]) - waited]
        )
        if self._result.row.kind == "paper":
            pending, days = cast("Statement", self._result).health.orders, self._portfolio.days
            # They are in today's shares, and trades are on the basis first stored.
            factor = days.split_factor[-1, days.columns(pending["symbol"].tolist())]
            still_open = {"quantity": pending["quantity"] / factor, "ordered": self._dates[-1]}
            orders = pd.concat([orders, pending[["symbol"]].assign(**still_open)])
        orders = orders[orders["ordered"] <= dates[-1]]
        return {
            **{name: orders[name].to_numpy("datetime64[D]") for name in ("ordered", "date")},
            **{name: orders[name].fillna("").to_numpy(str) for name in ("symbol", "fill")},
            **{name: rounded(orders[name], 6) for name in ("quantity", "price")},
            "fee": orders["fee"].to_numpy().round(2),
        }

    @cached_property
    def _pnl(self) -> Floats:
        """(days, targets)."""
        return np.asarray(daily_pnl(self._portfolio))

    def _unfilled_on(self) -> str | None:
        """A backtest stores no order of its last day, unless that fills at once."""
        if self._result.row.kind == "paper" or self._result.settings.trading.fill == "same-close":
            return None
        return f"{self._dates[-1]:%Y-%m-%d}"


def _largest_terms(spells: list[Contributions], forecasts: Floats, most: int) -> Plain:
    """Each day's `most` largest contributions, the sum of the rest, and what no term gives.

    `term` and `contribution` are (days, most), and a term is a place in `names`.
    """
    names: dict[str, int] = {}
    most = min(most, max(len(spell.terms) for spell in spells))
    term, listed = np.zeros((len(forecasts), most), int), np.zeros((len(forecasts), most))
    total, size, count = np.zeros((3, len(forecasts)))
    remainder_names, first = [], 0
    for terms, values, other in spells:
        days = slice(first, first + len(values))
        first = days.stop
        codes = np.array([names.setdefault(name, len(names)) for name in terms], int)
        largest = np.argsort(-np.abs(values), axis=1)[:, :most]
        term[days, : largest.shape[1]] = codes[largest]
        listed[days, : largest.shape[1]] = np.take_along_axis(values, largest, axis=1)
        total[days], size[days] = values.sum(axis=1), np.abs(values).sum(axis=1)
        count[days] = np.count_nonzero(values, axis=1)
        remainder_names += [other or "not explained by the stored fit"] * len(values)
    others, remainder = (count - most).clip(min=0).astype(int), forecasts - total
    return {
        "names": list(names),
        "term": term,
        "contribution": rounded(listed),
        "others": others,
        "rest": rounded(np.where(others, total - listed.sum(axis=1), 0)),
        "remainder": rounded(np.where(np.abs(remainder) > ROUNDING * size, remainder, 0)),
        "remainderName": remainder_names,
    }
