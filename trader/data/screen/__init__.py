"""The data screen, through which all prices pass: from files, DataFrames and Yahoo alike.

It compares the evidence in a symbol's bars with itself. What the evidence settles is repaired and
reported. What it does not settle is a suspect, which a backtest refuses and an account waits on.

    rows (halts, declared bars) -> events (splits, distributions) -> ranges -> moves

No repair uses a later price, so none can hand a model the future. A suspect may be recognised from
the next bar, since it changes no result.
"""

from trader.data.screen.findings import Finding, declaration_lines, refusal
from trader.data.screen.pipeline import screen, screen_again

__all__ = ["Finding", "declaration_lines", "refusal", "screen", "screen_again"]
