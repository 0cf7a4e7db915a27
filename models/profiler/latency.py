"""Measurement of a profiler's latency per article, excluding the time to load its encoders."""

import json
import platform
import time
from collections.abc import Callable, Sequence

import torch

from newstune.core.file_io import read_text, write_json
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderSpec
from newstune.models.encoder.frozen import Encoder
from newstune.models.nn.device import get_default_device
from newstune.models.nn.gpu import get_device_name
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler

_SAMPLE_SIZES = {"cpu": 6, "cuda": 64}


def measure_seconds_per_article(profiler: Profiler, examples: Sequence[Example]) -> float:
    """Time a sample of `examples` and scale the result to an article of their mean length."""
    stride = 1 + len(examples) // (_SAMPLE_SIZES[get_default_device().type] + 1)
    sample = examples[::stride]
    seconds_per_character = _time_call(profiler.predict, sample) / _count_characters(sample)
    for encoder in profiler.config.get_encoders():
        seconds_per_character += _measure_encoding_seconds_per_character(encoder, sample)
    return seconds_per_character * _count_characters(examples) / len(examples)


def _measure_encoding_seconds_per_character(
    encoder: EncoderSpec, examples: Sequence[Example]
) -> float:
    """Time `encoder`. The result is cached per machine, because loading takes seconds."""
    path = EncoderCache(*encoder).directory / "speed.json"
    timings: dict[str, float] = json.loads(read_text(path)) if path.is_file() else {}
    character_count = _count_characters(examples)
    cache_key = f"{platform.node()} {get_device_name()} {torch.get_num_threads()} {character_count}"
    if cache_key not in timings:
        loaded_encoder = Encoder(*encoder)

        def encode(batch: Sequence[Example]) -> None:
            encodings = loaded_encoder.encode_all([example.document for example in batch])
            encodings[-1].tokens.cpu()  # synchronize with the GPU

        timings[cache_key] = _time_call(encode, examples) / character_count
        write_json(path, timings)
    return timings[cache_key]


def _time_call(
    function: Callable[[Sequence[Example]], object], examples: Sequence[Example]
) -> float:
    function(examples[:1])  # warm-up: prepacks weights and selects kernels
    start_time = time.perf_counter()
    function(examples)
    return time.perf_counter() - start_time


def _count_characters(examples: Sequence[Example]) -> int:
    return sum(len(example.document.text) for example in examples)
