"""Figures computed from a run's ledger, and the words that go with them."""
