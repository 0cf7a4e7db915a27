"""Evaluation metrics, computed from additive per-document counts, and confidence intervals."""
