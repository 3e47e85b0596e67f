"""Numbers, tables and progress as people read them, in a terminal or a notebook."""
