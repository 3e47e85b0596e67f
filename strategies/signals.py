"""From one day's forecasts to signals: 1 for long, -1 for short, 0 for flat."""

import numpy as np

from strategies.records import Book, Flags, Floats, Market
from strategies.rules import BASIS_POINT, Rules


class SignalRule:
    def __init__(self, rules: Rules) -> None:
        positions, costs = rules.positions, rules.costs
        self._rules = rules
        self._bands = [positions.band + positions.band_costs * costs.proportional] * len(
            rules.allocation
        )
        self._bands_vary = bool(positions.band_costs and (costs.per_share or costs.min_commission))
        self._hold = positions.inside_band == "hold"
        self._barred = {"both": 0, "long": -1, "short": 1}[positions.sides]
        self._neutral = positions.neutral

    def signals(self, forecasts: list[float], book: Book, market: Market, row: int) -> list[int]:
        """A forecast of zero or NaN is always flat."""
        bands = self._bands_today(book, market, row) if self._bands_vary else self._bands
        hold = self._hold
        signals = [
            1 if value > band else -1 if value < -band else last * (hold and abs(value) > 0)
            for value, band, last in zip(forecasts, bands, book.signals, strict=True)
        ]
        if self._barred:
            signals = [0 if signal == self._barred else signal for signal in signals]
        return _extremes(signals, forecasts, self._neutral) if self._neutral else signals

    def may_change(self, forecasts: Floats) -> Flags:
        """By day: False where the signals must equal those of the day before."""
        changes = np.ones(len(forecasts), bool)
        if not (self._bands_vary or self._neutral):
            sides = np.sign(np.nan_to_num(forecasts)) * (1 + (np.abs(forecasts) > self._bands))
            changes[1:] = (sides[1:] != sides[:-1]).any(axis=1)
        return changes

    def _bands_today(self, book: Book, market: Market, row: int) -> list[float]:
        """The bands when the commission's share of a full position depends on price and equity."""
        positions, costs = self._rules.positions, self._rules.costs
        equity, bands = book.equity, []
        factors = market.split_factor[row].tolist()
        for share, mark, factor in zip(self._rules.allocation, book.marks, factors, strict=True):
            value = share * equity
            commission = costs.commission(value, value / mark * factor)
            cost = commission / value + costs.slippage_bps * BASIS_POINT
            bands.append(positions.band + positions.band_costs * cost)
        return bands


def _extremes(signals: list[int], forecasts: list[float], count: int) -> list[int]:
    """Keep the strongest `count` a side, or nothing if a side is empty. Ties go to the first."""
    kept = [0] * len(signals)
    for side in (1, -1):
        ranked = sorted(
            (-side * forecasts[instrument], instrument)
            for instrument, signal in enumerate(signals)
            if signal == side
        )
        if not ranked:
            return [0] * len(signals)
        for _, instrument in ranked[:count]:
            kept[instrument] = side
    return kept
