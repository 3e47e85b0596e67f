"""Which series lead which: Granger tests, when a lead held, and impulse responses."""
