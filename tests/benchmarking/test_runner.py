"""Tests of `newstune.benchmark` and its numerical checks."""

import json
import os
import subprocess
import sys

import numpy as np

from newstune.benchmarking.numerical_checks import compare_to_reference
from newstune.models.profiler.variants import PROFILER_VARIANTS

PROGRAM = """
import json, sys
sys.modules.update(ray=None, mlflow=None, optuna=None)
import newstune
report = newstune.benchmark(layers=2, width=32, documents=5)
print(*report.tables(), file=sys.stderr)
print(json.dumps(report.dump()))
"""


def test_benchmark_checks_every_model_without_ray_mlflow_or_model_hub(tmp_path):
    directories = {"HF_HOME": str(tmp_path / "hub"), "NEWSTUNE_CACHE": str(tmp_path / "cache")}
    environment = os.environ | directories | {"HF_HUB_OFFLINE": "1"}
    report = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment))
    assert report["passed"], report["checks"]
    variants = {f"profiler: {name}" for name in PROFILER_VARIANTS.built_in if name != "svm"}
    names = {check["name"] for check in report["checks"]}
    assert names > variants | {"encoder", "pairs", "singletons", "triggers: spans"}
    assert all(rate > 0 for rate in report["speed"].values())
    assert not (tmp_path / "cache/encodings").exists()


def test_numerical_check_fails_for_wrong_or_nan_result():
    reference = np.linspace(0, 1, 100)
    assert compare_to_reference("rounded", reference.round(2), reference).passed
    assert not compare_to_reference("reversed", reference[::-1], reference).passed
    assert not compare_to_reference("undefined", reference * np.nan, reference).passed
