"""Estimates of the compute and disk cost of encoding, made without loading the weights."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import read_json
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import DEFAULT_OUTPUT_LAYER_COUNT, EncoderConfig
from newstune.models.encoder.revisions import find_cached_file
from newstune.models.nn.device import get_compute_dtype, get_default_device

_CHARACTERS_PER_TOKEN = 4.6  # in English news
_BYTES_PER_VALUE = 2
_FLOPS_FACTOR = 24  # FLOPs per token and layer, in units of width**2
_EFFICIENCY = {"cpu": 0.7, "cuda": 0.1}  # encoder throughput / matmul throughput
_BENCHMARK_MATRIX_SIZES = {"cpu": 512, "cuda": 4096}
_BENCHMARK_REPEATS = 20


class EncodingCost(NamedTuple):
    """The floating-point operations and the cache size needed to encode some documents."""

    operations: float
    bytes: float


def estimate_cost(cache: EncoderCache, documents: Sequence[Document]) -> EncodingCost | None:
    """Estimate the cost of adding `documents` to `cache`; None if the model size is unknown."""
    config = cache.config
    dimensions = _read_model_dimensions(config)
    if dimensions is None:
        return None
    depth, width = dimensions
    missing = cache.find_missing(documents)
    compact = cache.compact
    output_layer_count = len(config.layers or range(DEFAULT_OUTPUT_LAYER_COUNT))
    vectors_per_token = 1 if compact or config.trained_layers else output_layer_count
    vector_count = _estimate_token_count(missing) * vectors_per_token
    executed_layer_count: float = depth
    if compact is None or compact.has_means:
        vector_count += (depth + 1) * sum(len(document.segments) for document in missing)
    elif compact.token_layer:
        executed_layer_count *= (
            max(output_layer_count + 1 - compact.token_layer, 1) / output_layer_count
        )
    unencoded_token_count = _estimate_token_count(cache.find_unencoded(missing))
    operations = _FLOPS_FACTOR * unencoded_token_count * executed_layer_count * width**2
    return EncodingCost(operations, vector_count * width * _BYTES_PER_VALUE)


def _estimate_token_count(documents: Sequence[Document]) -> float:
    return sum(len(document.text) for document in documents) / _CHARACTERS_PER_TOKEN


def _read_model_dimensions(config: EncoderConfig) -> tuple[int, int] | None:
    """Return the depth and width from `config.json`, which pinning has already downloaded."""
    path = Path(config.name, "config.json")
    if not path.is_file():
        cached_path = find_cached_file(config.name, path.name, config.revision)
        if cached_path is None:
            return None
        path = cached_path
    try:
        content = read_json(path)
    except InputError:  # reported when the encoder is loaded
        return None
    if not isinstance(content, dict):
        return None
    depth = (
        content.get("encoder_layers")
        or content.get("num_hidden_layers")
        or content.get("num_layers")
    )
    width = content.get("hidden_size") or content.get("d_model")
    return (depth, width) if depth and width else None


def estimate_operations_per_second() -> float:
    """Estimate this process's encoding throughput by timing a matrix multiplication."""
    device = get_default_device()
    size = _BENCHMARK_MATRIX_SIZES[device.type]
    matrix = torch.ones(size, size, dtype=get_compute_dtype(device), device=device)
    durations = []
    for _ in range(_BENCHMARK_REPEATS):
        start_time = time.perf_counter()
        (matrix @ matrix)[0, 0].item()  # `item` synchronizes with the GPU
        durations.append(time.perf_counter() - start_time)
    return _EFFICIENCY[device.type] * 2 * size**3 / min(durations)
