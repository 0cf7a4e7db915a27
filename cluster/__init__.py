"""Ray integration: connecting to a cluster, validating its nodes, and running tasks on it."""

import os

from newstune.core.environment import bypass_proxy_on_loopback

# Ray reads these when it is imported or started, and passes them to its workers.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "1")  # num_gpus=0 hides all GPUs
os.environ.setdefault("RAY_worker_niceness", "0")  # at the default, 15, other jobs starve them
bypass_proxy_on_loopback()
