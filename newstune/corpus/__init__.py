"""Corpus readers, writers, splits and downloads, and the bundled sample corpus."""
