"""Segmentation of plain text into headline, paragraphs and sentences."""
