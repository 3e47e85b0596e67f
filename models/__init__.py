"""Returns in, forecasts out. No I/O and no money."""
