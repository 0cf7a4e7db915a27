"""The encoder cache and all trainable models. This package imports neither Ray nor MLflow."""

import os

# huggingface_hub sends a telemetry request even when every file is cached.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
