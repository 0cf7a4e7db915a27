"""Cross-validate each method of choosing weights, on the train and dev splits only.

python benchmarks/methods.py runs/weights-ecb-ceo/problems.jsonl
"""

import sys
import tempfile
from pathlib import Path

import newstune
from newstune.cluster.connection import connect_to_ray

METHODS = [
    ("sweep", "top"),
    ("grid", "top"),
    ("grid", "plateau"),
    ("optimize", "top"),
    ("optimize", "plateau"),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, connect_to_ray():
        for method, choose in METHODS:
            summary = newstune.search_weights(
                problems=sys.argv[1],
                out=Path(directory, method + choose),
                method=method,
                report_on="none",
                changes={"choose": choose},
            ).summary
            estimate = summary["cross_validated"]
            searched_avg, baseline_avg = (
                estimate["systems"][system]["avg"]
                for system in ("found weights", "no structure terms")
            )
            print(
                f"{method}, {choose}: AVG {searched_avg:.2f} "
                f"(no structure terms {baseline_avg:.2f}), "
                f"{estimate['documents']} documents, {summary['time']['seconds']:.0f} s",
                flush=True,
            )
