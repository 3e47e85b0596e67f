"""A forecaster of your own. Use it with: kind = "reversal.py:Reversal"."""


class Reversal:
    """Regresses each series on its own recent mean."""

    def __init__(self, days=5):  # set from [model] options = { days = 10 }
        self.lags = days  # rows needed on top of the window

    def fit(self, returns):
        """Return plain data: numbers, text, lists, dicts, arrays or Series."""
        recent = returns.rolling(self.lags).mean().shift()
        return {name: returns[name].cov(recent[name]) / recent[name].var() for name in returns}

    def forecast(self, fit, returns):
        """`returns` runs from the window's start to today. Return tomorrow's, by series."""
        recent = returns.tail(self.lags).mean()
        return {name: slope * recent[name] for name, slope in fit.items()}
