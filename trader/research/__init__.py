"""What users run on past prices: backtests, sweeps, comparisons and single fits."""
