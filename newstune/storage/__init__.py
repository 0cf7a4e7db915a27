"""Safe handling of stored files: overwrite checks, publishing, portable paths and migrations."""
