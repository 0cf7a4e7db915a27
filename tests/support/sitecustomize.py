"""Runs at the start of each Python process that a test starts, including those of Ray."""

import gc

gc.set_threshold(100_000)  # as `newstune.cli.main` does: at the default, GC slows down imports
