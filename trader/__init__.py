"""Backtests and paper trading."""
