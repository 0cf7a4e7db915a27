"""Numba kernels that read one document's cached float16 vectors and compute in float32.

On a CPU, converting those vectors for torch would take most of a training step. These kernels read
them in place, once in the forward pass and once in the backward pass. Each kernel accumulates into
its last argument. Numba has no float16 type, so the vectors are passed as uint16 views.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from newstune.core.array_types import Ints
from newstune.storage.numba_private import enable_disk_cache

Float16Bits = NDArray[np.uint16]
Float32Array = NDArray[np.float32]


def _compile_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """JIT-compile with reassociation, to vectorise sums. NaN propagates, to detect divergence."""
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    compiled: Function = njit(function, **options)  # type: ignore[call-overload]
    enable_disk_cache(compiled)
    return compiled


def _define_float16_conversion(context: object, bits: object) -> Any:
    """Define an intrinsic that converts float16 bits with the CPU's native instruction."""

    def generate_code(context: object, builder: Any, signature: object, arguments: Any) -> Any:
        half = builder.bitcast(arguments[0], ir.HalfType())
        return builder.fpext(half, ir.FloatType())

    return types.float32(types.uint16), generate_code


_to_float32 = cast("Callable[[np.uint16], np.float32]", intrinsic(_define_float16_conversion))


@_compile_kernel
def _dot_row(rows: Float16Bits, row: int, vector: Float32Array) -> np.float32:
    total = np.float32(0)
    for feature in range(len(vector)):
        total += _to_float32(rows[row, feature]) * vector[feature]
    return total


@_compile_kernel
def _add_row(rows: Float16Bits, row: int, weight: float, total: Float32Array) -> None:
    for feature in range(len(total)):
        total[feature] += np.float32(weight) * _to_float32(rows[row, feature])


@_compile_kernel
def mix_layers(means: Float16Bits, weights: Float32Array, mixed: Float32Array) -> None:
    """mixed[segment, feature] += means[segment, layer, feature] * weights[layer, feature]"""
    segment_count, layer_count, feature_count = means.shape
    for segment in range(segment_count):
        for layer in range(layer_count):
            for feature in range(feature_count):
                mean = _to_float32(means[segment, layer, feature])
                mixed[segment, feature] += mean * weights[layer, feature]


@_compile_kernel
def mix_layers_backward(means: Float16Bits, d_mixed: Float32Array, d_weights: Float32Array) -> None:
    segment_count, layer_count, feature_count = means.shape
    for segment in range(segment_count):
        for layer in range(layer_count):
            for feature in range(feature_count):
                mean = _to_float32(means[segment, layer, feature])
                d_weights[layer, feature] += mean * d_mixed[segment, feature]


@_compile_kernel
def attend_tokens(
    tokens: Float16Bits,
    lengths: Ints,
    queries: Float32Array,
    weights: Float32Array,
    pooled: Float32Array,
) -> None:
    """Compute the attention-weighted mean of each segment's tokens, for each head.

    Args:
        tokens: [token, feature]
        lengths: [segment]: token counts.
        queries: [head, feature]
        weights: [head, token]: output, the softmax weights.
        pooled: [segment, head, feature]: output.
    """
    end = 0
    for segment, length in enumerate(lengths):
        start = end
        end = start + length
        for head in range(len(queries)):
            query = queries[head]
            max_score = np.float32(-np.inf)
            for token in range(start, end):
                weights[head, token] = _dot_row(tokens, token, query)
                max_score = max(max_score, weights[head, token])
            total = np.float32(0)
            for token in range(start, end):
                weights[head, token] = np.exp(weights[head, token] - max_score)
                total += weights[head, token]
            result = pooled[segment, head]
            for token in range(start, end):
                weights[head, token] /= total
                _add_row(tokens, token, weights[head, token], result)


@_compile_kernel
def attend_tokens_backward(
    tokens: Float16Bits,
    lengths: Ints,
    weights: Float32Array,
    d_pooled: Float32Array,
    d_queries: Float32Array,
) -> None:
    d_weights = np.empty(len(tokens), np.float32)
    end = 0
    for segment, length in enumerate(lengths):
        start = end
        end = start + length
        for head in range(len(d_queries)):
            d_result = d_pooled[segment, head]
            weighted_sum = np.float32(0)
            for token in range(start, end):
                d_weights[token] = _dot_row(tokens, token, d_result)
                weighted_sum += weights[head, token] * d_weights[token]
            d_query = d_queries[head]
            for token in range(start, end):
                d_score = weights[head, token] * (d_weights[token] - weighted_sum)
                _add_row(tokens, token, d_score, d_query)
