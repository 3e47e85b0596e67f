"""Many backtests on the same dates: sweeps of settings, and comparisons of models."""
