"""Distributed encoding of a corpus, and transfer of the encodings to each node."""

import math
import shutil
from collections.abc import Iterable, Sequence

from filelock import FileLock
from rich.filesize import decimal

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_tasks
from newstune.cluster.worker_context import get_worker_context
from newstune.core.document import Document
from newstune.core.file_io import get_cache_directory
from newstune.core.progress import Progress, format_duration, log_notice
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderSpec
from newstune.models.encoder.cost_estimate import estimate_cost, estimate_operations_per_second
from newstune.search.execution.worker import prepare_worker

_DOCUMENTS_PER_TASK = 16


def log_encoding_cost(
    documents: Sequence[Document], encoders: Iterable[EncoderSpec], resources: TaskResources
) -> None:
    """Log the estimated time and disk space of each encoder whose output is not cached."""
    costs = []
    for encoder in encoders:
        cache = EncoderCache(*encoder)
        cost = estimate_cost(cache, documents)
        if cost and cost.bytes:
            costs.append((cache.config, cost))
    if not costs:
        return
    ((_, speed),) = run_tasks(_measure_speed, None, [None], resources)
    speed *= max(resources.count_worker_slots(), 1) * (resources.gpus or 1)
    get_cache_directory().mkdir(parents=True, exist_ok=True)
    free_space = decimal(shutil.disk_usage(get_cache_directory()).free)
    log_notice(
        "An encoder runs when a config first needs it. "
        f"{get_cache_directory()} has {free_space} free."
    )
    for config, cost in costs:
        layers_note = f", training {config.trained_layers} layers" if config.trained_layers else ""
        duration = format_duration(math.ceil(cost.operations / speed))
        log_notice(
            f"  {config.name}{layers_note}: about {duration} "
            f"and {decimal(round(cost.bytes))}, excluding its download"
        )


def _measure_speed(shared: None, item: None) -> float:
    prepare_worker()
    return estimate_operations_per_second()


def encode_on_cluster(
    documents: Sequence[Document], encoders: Iterable[EncoderSpec], resources: TaskResources
) -> None:
    """Fill the driver's cache. Each document is encoded by one worker."""
    for encoder in encoders:
        cache = EncoderCache(*encoder)
        missing_documents = cache.find_unencoded(documents)
        batch_size = min(
            _DOCUMENTS_PER_TASK,
            1 + len(missing_documents) // max(resources.count_worker_slots(), 1),
        )
        batches = [
            missing_documents[start : start + batch_size]
            for start in range(0, len(missing_documents), batch_size)
        ]
        with Progress(f"Encoding with {cache.config.name}", len(missing_documents)) as progress:
            for batch, _ in run_tasks(_encode_batch, cache, batches, resources):
                progress.advance(len(batch))
        cache.fill(documents)  # derives a compact cache from the full cache


def _encode_batch(cache: EncoderCache, documents: list[Document]) -> None:
    prepare_worker()
    cache.fill(documents)
    get_worker_context().driver_cache.push_files(
        [cache.get_path(document) for document in documents]
    )


def fetch_encodings(documents: Sequence[Document], encoders: Iterable[EncoderSpec]) -> None:
    """Copy missing encodings to this worker's node. One worker copies while the others wait."""
    driver_cache = get_worker_context().driver_cache
    if driver_cache.is_on_current_node:
        return
    for encoder in encoders:
        cache = EncoderCache(*encoder)
        cache.directory.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.directory / "fetch.lock"):
            missing_documents = cache.find_missing(documents)
            driver_cache.pull_files([cache.get_path(document) for document in missing_documents])
