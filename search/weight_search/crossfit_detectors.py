"""Cross-fitting of a plan's trigger detectors on the cluster, one task per seed and fold."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_missing_tasks
from newstune.core.document import Document
from newstune.core.file_io import atomic_write
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.ingestion import read_documents
from newstune.corpus.writers import write_documents
from newstune.models.events.triggers import TriggerModel
from newstune.models.manifest import SerializedModel
from newstune.pipeline.detector_crossfit import (
    CrossFittedDetector,
    detect_in_fold,
    split_into_folds,
)
from newstune.search.execution.distributed_encoding import fetch_encodings
from newstune.search.execution.worker import prepare_worker
from newstune.search.weight_search.plan import TrainingPlan

_CANDIDATES_FILE = "candidates.jsonl"


@dataclass(frozen=True)
class SerializedDetection:
    """A fold's detector and candidate mentions, in a form that can be sent and saved."""

    detector: SerializedModel
    candidates: list[Document]

    def deserialize(self) -> CrossFittedDetector:
        candidates_by_id = {document.id: document for document in self.candidates}
        return CrossFittedDetector(TriggerModel.deserialize(self.detector), candidates_by_id)


def cross_fit_detectors(
    plan: TrainingPlan, seeds: Collection[int], work_directory: Path, resources: TaskResources
) -> dict[int, list[SerializedDetection]]:
    """Train the detectors that have no checkpoint in `work_directory` yet.

    Returns:
        By seed, the detection of each fold. Empty unless the plan trains on predicted mentions.
    """
    if plan.config.train_on != "predicted":
        return {}
    folds = range(len(split_into_folds(plan.get_documents("train"), plan.fold_count)))
    directories = {}
    for seed, fold in product(sorted(seeds), folds):
        directories[seed, fold] = work_directory / f"detector-{seed}-{fold}"
    run_missing_tasks(
        _train_fold_detector,
        plan,
        list(directories),
        resources,
        label="Cross-fitting the trigger detector",
        has_result=lambda job: directories[job].exists(),
        save_result=lambda job, detection: _save_detection(directories[job], detection),
    )
    return {seed: [_read_detection(directories[seed, fold]) for fold in folds] for seed in seeds}


def _save_detection(directory: Path, detection: SerializedDetection) -> None:
    with atomic_write(directory) as temp_directory:
        write_documents(detection.candidates, temp_directory / _CANDIDATES_FILE)
        detection.detector.save(temp_directory / TriggerModel.KIND)


def _read_detection(directory: Path) -> SerializedDetection:
    detector = TriggerModel.read_serialized(directory / TriggerModel.KIND)
    return SerializedDetection(
        detector, read_documents(directory / _CANDIDATES_FILE, ReadDiagnostics())
    )


def prepare_plan_worker(plan: TrainingPlan) -> None:
    """Set up a worker process, and fetch the encodings that training `plan` needs."""
    prepare_worker()
    fetch_encodings(plan.get_all_documents(), plan.config.get_encoders())


def _train_fold_detector(plan: TrainingPlan, job: tuple[int, int]) -> SerializedDetection:
    seed, fold = job
    prepare_plan_worker(plan)
    detection = detect_in_fold(plan.config, plan.get_documents("train"), fold, seed)
    return SerializedDetection(detection.detector.serialize(), list(detection.candidates.values()))
