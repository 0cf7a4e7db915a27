"""`ray submit cluster.yaml search/triggers.py` runs `newstune search triggers` on the cluster."""

import sys

from newstune.cli import main

if __name__ == "__main__":
    main(["search", "triggers", *sys.argv[1:]])
