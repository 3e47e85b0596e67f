"""Stored runs as HTML: a report in one file, and a fragment for notebooks."""
