"""Input of the articles to annotate: files, format detection and normalization."""
