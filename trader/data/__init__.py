"""Market data: from files and vendors to one aligned panel."""
