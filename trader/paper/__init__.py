"""Paper accounts: the backtest's engine, a day at a time, with its state in the database."""

from trader.paper.controls import apply, close, pause, resume
from trader.paper.service import run
from trader.paper.statement import status
from trader.paper.stepping import step
from trader.paper.verification import verify

__all__ = ["apply", "close", "pause", "resume", "run", "status", "step", "verify"]
