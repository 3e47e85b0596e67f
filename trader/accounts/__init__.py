"""Paper accounts: the backtest's engine, a day at a time, with its state in the database."""
