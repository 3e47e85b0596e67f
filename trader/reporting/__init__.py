"""Stored runs as HTML: a report in one file."""
