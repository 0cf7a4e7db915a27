"""Analysis of a model's results: error reports, per-document counts and comparisons."""
