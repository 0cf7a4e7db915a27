"""Discourse profilers, which classify each sentence by content type and as speech or not."""
