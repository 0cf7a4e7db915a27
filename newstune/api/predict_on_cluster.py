"""Distributed prediction: annotation of article batches on the workers of a Ray cluster."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from newstune.api.predict import Predictor
from newstune.cluster.connection import connect_to_ray
from newstune.cluster.preflight import check_nodes
from newstune.cluster.tasks import run_tasks
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.registry import (
    PluginRequirements,
    list_worker_packages,
    merge_plugin_requirements,
)
from newstune.corpus.articles.article import Article
from newstune.models.storage import MANIFEST_FILENAME, list_model_files, read_manifest
from newstune.pipeline.config import STAGE_CONFIGS
from newstune.pipeline.manifest import PipelineManifest
from newstune.search.execution.worker import prepare_worker, select_and_validate_resources

ArticleBatch = Sequence[Article | InputError]

_BATCHES_PER_WORKER = 16  # bounds the number of batches held in memory


@dataclass(frozen=True)
class _ModelFiles:
    """The contents of a model directory, which are sent to each node once."""

    digest: str
    files: dict[Path, bytes]
    plugins: PluginRequirements


_predictor_cache: dict[str, Predictor] = {}  # a worker's most recent model, by digest


def annotate_on_cluster(
    model_directory: Path, batches: Iterator[ArticleBatch]
) -> Iterator[Document | InputError]:
    """Annotate `batches` on the cluster with the model in `model_directory`.

    Yields:
        The annotated document or the `InputError` for each article, in input order.
    """
    model = _read_model_files(model_directory)
    with connect_to_ray():
        check_nodes(list_worker_packages(model.plugins))
        resources = select_and_validate_resources(1, None)
        while window := list(
            islice(batches, _BATCHES_PER_WORKER * max(resources.count_worker_slots(), 1))
        ):
            results = {}
            for task, annotated in run_tasks(
                _annotate_batch, model, list(enumerate(window)), resources
            ):
                batch_index, _ = task
                results[batch_index] = annotated
            for batch_index in sorted(results):
                yield from results[batch_index]


def _read_model_files(model_directory: Path) -> _ModelFiles:
    """Read the model's files, and resolve its configs' paths, which a worker cannot do."""
    files = {
        relative_path: (model_directory / relative_path).read_bytes()
        for relative_path in list_model_files(model_directory)
    }
    required_plugins = []
    for relative_path in [
        relative_path for relative_path in files if relative_path.name == MANIFEST_FILENAME
    ]:
        stage_directory = model_directory / relative_path.parent
        manifest = read_manifest(stage_directory)
        if manifest["kind"] == "pipeline":
            required_plugins.append(PipelineManifest.from_directory(stage_directory).plugins)
            continue
        config = STAGE_CONFIGS[str(manifest["kind"])].parse(
            manifest["config"], stage_directory, base_directory=stage_directory
        )
        files[relative_path] = json.dumps(manifest | {"config": config.dump()}).encode()
        required_plugins.append(config.get_required_plugins())
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()
    return _ModelFiles(digest, files, merge_plugin_requirements(*required_plugins))


def _annotate_batch(
    model: _ModelFiles, task: tuple[int, ArticleBatch]
) -> list[Document | InputError]:
    _, batch = task
    if model.digest not in _predictor_cache:
        prepare_worker()
        _predictor_cache.clear()
        _predictor_cache[model.digest] = _load_predictor(model)
    return _predictor_cache[model.digest].annotate(batch)


def _load_predictor(model: _ModelFiles) -> Predictor:
    with tempfile.TemporaryDirectory() as temp_directory:
        for relative_path, content in model.files.items():
            (temp_directory / relative_path).parent.mkdir(exist_ok=True)
            (temp_directory / relative_path).write_bytes(content)
        return Predictor(Path(temp_directory))
