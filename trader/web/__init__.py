"""The dashboard: a local, read-only web server over the database."""
