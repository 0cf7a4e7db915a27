"""`ray submit cluster.yaml search/profiler.py` runs `newstune search profiler` on the cluster."""

import sys

from newstune.cli import main

if __name__ == "__main__":
    main(["search", "profiler", *sys.argv[1:]])
