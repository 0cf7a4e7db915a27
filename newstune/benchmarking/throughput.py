"""Throughput measurements of encoding, prediction and training."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

from newstune.api.predict import Predictor
from newstune.benchmarking import worker
from newstune.core.device_limits import TRIALS_PER_GPU, get_max_stack_size
from newstune.core.document import Document
from newstune.models.datasets import encode_examples
from newstune.models.encoder.cache import EncoderCache, load_encoder
from newstune.models.encoder.config import EncoderConfig
from newstune.models.nn.device import get_default_device
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler

_SECONDS_PER_HOUR = 3600
_WARM_UP_ARTICLE_COUNT = 2


@dataclass(frozen=True)
class Throughput:
    """The throughput for the first profiler config of the default search.

    Seeds are trained on one GPU, or else on one core. The fields are keys of `benchmark --json`.

    Attributes:
        seeds_per_hour: With a search's defaults, where several stacks share a GPU.
        seeds_per_hour_alone: With one seed at a time.
    """

    encoded_articles_per_second: float
    predicted_articles_per_second: float
    seeds_per_hour: float
    seeds_per_hour_alone: float


def measure_throughput(
    encoder: EncoderConfig, articles: Sequence[Document], document_count: int, temp_directory: Path
) -> Throughput:
    """Time encoding, prediction and training.

    Args:
        encoder: The encoder to run.
        articles: The articles to encode and annotate.
        document_count: The size of the training corpus for which seeds per hour are measured.
        temp_directory: A directory for the model whose prediction is timed.
    """
    config = ProfilerConfig(encoder=encoder, variant="direct")
    (cached_encoder,) = config.get_encoders()
    load_encoder(*cached_encoder).encode_all(articles[:_WARM_UP_ARTICLE_COUNT])
    start_time = time.perf_counter()
    EncoderCache(*cached_encoder).fill(articles)
    encoding_rate = len(articles) / (time.perf_counter() - start_time)

    examples = encode_examples(Profiler, config, articles)
    profiler = Profiler.train(config.with_overrides({"epochs": 1}), examples, examples, seed=0)
    profiler.save(temp_directory / "model")
    predictor = Predictor(temp_directory / "model")
    predictor.predict(articles[:_WARM_UP_ARTICLE_COUNT])
    start_time = time.perf_counter()
    predictor.predict(articles)
    prediction_rate = len(articles) / (time.perf_counter() - start_time)

    is_on_gpu = get_default_device().type == "cuda"
    process_count = min(TRIALS_PER_GPU, torch.get_num_threads()) if is_on_gpu else 1
    unstacked_request = worker.StackBenchmarkRequest(
        config=config,
        seed_count=1,
        gpu_fraction=1,
        article_count=len(articles),
        document_count=document_count,
    )
    stacked_request = unstacked_request.with_overrides(
        {"seed_count": get_max_stack_size(is_on_gpu), "gpu_fraction": 1 / process_count}
    )
    return Throughput(
        encoding_rate,
        prediction_rate,
        _measure_seeds_per_hour(stacked_request, process_count),
        _measure_seeds_per_hour(unstacked_request, 1),
    )


def _measure_seeds_per_hour(request: worker.StackBenchmarkRequest, process_count: int) -> float:
    command = [sys.executable, "-m", worker.__name__]
    with ExitStack() as exit_stack:
        processes = []
        for _ in range(process_count):
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            processes.append(exit_stack.enter_context(process))
            exit_stack.callback(process.kill)
        _send_and_wait(processes, request.model_dump_json())
        start_time = time.perf_counter()
        _send_and_wait(processes, "train")
        elapsed_seconds = time.perf_counter() - start_time
    return _SECONDS_PER_HOUR * process_count * request.seed_count / elapsed_seconds


def _send_and_wait(processes: Sequence[subprocess.Popen[str]], line: str) -> None:
    """Send `line` to each process, and wait for a one-line response from each."""
    for process in processes:
        print(line, file=process.stdin, flush=True)
    for process in processes:
        if not process.stdout or not process.stdout.readline():
            raise OSError(f"A training subprocess exited early with status {process.wait()}")
