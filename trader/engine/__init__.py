"""The one path from prices to a ledger, shared by backtests, sweeps and paper accounts."""
