"""What every layer may use: the errors, the clock and library versions."""
