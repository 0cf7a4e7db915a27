"""A reader for each corpus format, and writers for JSON Lines, TBF and CoNLL."""
