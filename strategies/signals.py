"""From one day's forecasts to signals: 1 for long, -1 for short, 0 for flat."""

import math

from strategies.rules import Costs, Positions


class SignalRule:
    def __init__(self, positions: Positions, costs: Costs) -> None:
        self._band = positions.band + positions.band_costs * costs.proportional
        self._hold = positions.inside_band == "hold"
        self._barred = {"both": 0, "long": -1, "short": 1}[positions.sides]
        self._neutral = positions.neutral

    def __call__(self, forecasts: list[float], previous: list[int]) -> list[int]:
        signals = list(map(self._sign, forecasts, previous))
        return _extremes(signals, forecasts, self._neutral) if self._neutral else signals

    def _sign(self, forecast: float, previous: int) -> int:
        if forecast > self._band:
            signal = 1
        elif forecast < -self._band:
            signal = -1
        elif forecast == 0 or math.isnan(forecast) or not self._hold:
            signal = 0
        else:
            signal = previous
        return 0 if signal == self._barred else signal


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
