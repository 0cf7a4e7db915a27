"""Migrations of stored content from each earlier format version to the next."""
