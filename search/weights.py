"""`ray submit cluster.yaml search/weights.py` runs `newstune search weights` on the cluster."""

import sys

from newstune.cli import main

if __name__ == "__main__":
    main(["search", "weights", *sys.argv[1:]])
