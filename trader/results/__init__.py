"""Saving a run, and the result objects that users get for each kind of run."""
