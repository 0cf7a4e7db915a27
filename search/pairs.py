"""`ray submit cluster.yaml search/pairs.py` runs `newstune search pairs` on the cluster."""

import sys

from newstune.cli import main

if __name__ == "__main__":
    main(["search", "pairs", *sys.argv[1:]])
