"""An ablation of the event pipeline: the effect of each stage and model change on AVG.

    python benchmarks/stages.py CORPUS PROFILER

Each row adds a change to the one above, and is a weight search with two seeds. As by default, it
chooses its thresholds on cross-fitted training and dev documents. The ILP has no structure terms.
"""

import sys
import tempfile
from pathlib import Path

import newstune
from newstune.cluster.connection import connect_to_ray

NO_STRUCTURE = {"axes": {"k_n": {"low": 0, "high": 0}}, "method": "sweep"}
ON_GOLD = {"models.train_on": "gold", "models.pairs.singleton_weight": 0}
UNTUNED = {"thresholds": [], "calibrate": False}
TAGS = {"variant": "tags", "dropout": 0.3, "epochs": 6, "weight_decay": 0.05}
ROWS = {
    "word tags, and pairs trained on gold mentions": ON_GOLD | UNTUNED | {"models.triggers": TAGS},
    "spans": ON_GOLD | UNTUNED,
    "calibration, and thresholds chosen for AVG": ON_GOLD,
    "cross-fitted candidates, and the folds' detectors as an ensemble": {},
    "gold mentions": {"mentions": "gold"},
}

if __name__ == "__main__":
    corpus, profiler = sys.argv[1:]
    with connect_to_ray(), tempfile.TemporaryDirectory() as temp_directory:
        for index, (name, overrides) in enumerate(ROWS.items()):
            summary = newstune.search_weights(
                corpus=corpus,
                profiler=profiler,
                mentions="predicted",
                seeds=2,
                out=Path(temp_directory, str(index)),
                changes=NO_STRUCTURE | overrides,
            ).summary
            comparisons = {
                "the tuning documents": summary["cross_validated"],
                "test": summary["comparisons"]["test"],
            }
            cells = []
            for split_name, comparison in comparisons.items():
                avg = comparison["systems"]["found weights"]["avg"]
                cells.append(f"{split_name} {avg:.1f} ({comparison['details']['mention_f1']:.1f})")
            print(f"{name}: AVG (mention F1) on {', '.join(cells)}", flush=True)
