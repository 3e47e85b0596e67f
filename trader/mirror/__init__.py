"""Mirrors a paper account to Alpaca's paper API. The simulated account stays the record."""
