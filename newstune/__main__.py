"""The entry point of `python -m newstune`."""

from newstune.cli import main

main()
