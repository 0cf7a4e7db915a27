"""Hyperparameter and weight searches: search spaces, strategies, tracking and export.

`profiler.py`, `pairs.py`, `triggers.py` and `weights.py` are scripts for `ray submit`, and are
never imported.
"""

import os

from newstune.core.environment import bypass_proxy_on_loopback

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
bypass_proxy_on_loopback()
