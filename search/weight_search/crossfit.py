"""Cross-fitting of a plan's pipelines, so that no document is scored by a model trained on it.

Each seed's pipeline scores the held-out splits. The training split is scored once, fold by fold,
and the seeds are assigned to its folds round-robin.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_missing_tasks
from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write, read_text, write_json
from newstune.core.progress import log_notice
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.ingestion import read_documents
from newstune.corpus.splits import normalize_split_name
from newstune.corpus.writers import write_documents
from newstune.ilp.problem import read_problems, write_problems
from newstune.models.config import ModelConfig
from newstune.models.events.pairs import PairModel
from newstune.models.manifest import SerializedModel
from newstune.models.profiler.model import Profiler
from newstune.pipeline.detector_crossfit import CrossFittedDetector, split_into_folds
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.problem_builder import DocumentPrediction
from newstune.pipeline.stage_loader import (
    SEARCHABLE_MODEL_CLASSES,
    AnyModel,
    load_external_stage_corpus,
    load_or_train_stage,
    train_model,
)
from newstune.pipeline.training_spec import PretrainedModelRef, TrainingSpec
from newstune.search.execution.distributed_encoding import encode_on_cluster
from newstune.search.weight_search.crossfit_detectors import (
    SerializedDetection,
    cross_fit_detectors,
    prepare_plan_worker,
)
from newstune.search.weight_search.plan import TrainingPlan

FINAL_JOB_NAME = "final"
"""Name of the first seed's job on the whole training split, whose models are exported."""


@dataclass(frozen=True)
class FitJob:
    """One training of a pipeline, and the documents that it scores.

    Attributes:
        name: The name of its result directory.
        fold: The training fold that it scores, or None if it scores held-out splits.
    """

    name: str
    seed: int
    training_ids: list[str]
    scored_ids: list[str]
    fold: int | None = None


@dataclass(frozen=True)
class _JobTask:
    """A job, with the cross-fitted detectors of its seed if it trains on predicted mentions."""

    job: FitJob
    fold_detections: list[SerializedDetection]


@dataclass(frozen=True)
class ScoredDocuments:
    """The output of one or more jobs.

    Attributes:
        predictions: One for each scored document and seed.
        overlaps: By stage, the ids of the scored documents that its model was trained on.
    """

    predictions: list[DocumentPrediction] = field(default_factory=list)
    overlaps: dict[str, list[str]] = field(default_factory=dict)


def cross_fit_pipelines(
    plan: TrainingPlan, work_directory: Path, resources: TaskResources
) -> ScoredDocuments:
    """Run the jobs that have no result in `work_directory` yet.

    Returns:
        The results of all jobs, in corpus order.
    """
    jobs = plan_jobs(plan)

    def has_result(job: FitJob) -> bool:
        return (work_directory / job.name).exists()

    missing_seeds = {job.seed for job in jobs if not has_result(job)}
    if missing_seeds:
        plan = _add_pretrained_stages(plan, work_directory, resources)
        encode_on_cluster(plan.get_all_documents(), plan.config.get_encoders(), resources)
        detections = cross_fit_detectors(plan, missing_seeds, work_directory, resources)
        run_missing_tasks(
            _run_job,
            plan,
            [_JobTask(job, detections.get(job.seed, [])) for job in jobs],
            resources,
            label="Training and cross-fitting the models",
            has_result=lambda task: has_result(task.job),
            save_result=lambda task, result: _save_result(work_directory / task.job.name, *result),
        )

    scored = _read_results([work_directory / job.name for job in jobs if job.scored_ids])
    index_by_id = {document.id: index for index, document in enumerate(plan.corpus)}
    scored.predictions.sort(key=lambda prediction: index_by_id[prediction.document.id])
    return scored


def plan_jobs(plan: TrainingPlan) -> list[FitJob]:
    """Return a job for each seed and, if the training split is scored too, one for each fold.

    Raises:
        InputError: If the training split is scored but has a single document group.
    """
    training_documents = plan.get_documents("train")
    training_ids = [document.id for document in training_documents]
    other_ids = []
    for split in plan.splits.scored:
        if normalize_split_name(split) != "train":
            other_ids += [document.id for document in plan.get_documents(split)]
    first_seed, *other_seeds = plan.seeds
    jobs = [FitJob(FINAL_JOB_NAME, first_seed, training_ids, other_ids)]
    if other_ids:
        jobs += [
            FitJob(f"{FINAL_JOB_NAME}-{seed}", seed, training_ids, other_ids)
            for seed in other_seeds
        ]
    if "train" not in map(normalize_split_name, plan.splits.scored):
        return jobs

    if len(set(assign_groups(training_documents))) < 2:
        raise InputError(
            f"{plan.corpus.name}: cross-fitting needs at least 2 document groups in the training "
            "split, got 1. Add groups, or use --tune-on dev."
        )
    for fold, fold_ids in enumerate(split_into_folds(training_documents, plan.fold_count)):
        held_out_ids = set(fold_ids)
        remaining_ids = [
            document_id for document_id in training_ids if document_id not in held_out_ids
        ]
        seed = plan.seeds[fold % len(plan.seeds)]
        jobs.append(FitJob(f"fold-{fold}", seed, remaining_ids, fold_ids, fold))
    return jobs


def _add_pretrained_stages(
    plan: TrainingPlan, work_directory: Path, resources: TaskResources
) -> TrainingPlan:
    """Load or train, once for all jobs, the stages that come from another corpus."""
    config = plan.config
    pretrained = dict(plan.pretrained_stages)
    for stage, source in (("profiler", config.profiler_from), ("pairs", config.pairs_from)):
        if source and stage not in pretrained:
            model_class = SEARCHABLE_MODEL_CLASSES[stage]
            if not (work_directory / stage).exists():
                stage_config = config.get_stages()[stage]
                model = _load_or_train_stage(model_class, stage_config, source, resources)
                model.save(work_directory / stage)
            pretrained[stage] = model_class.load(work_directory / stage).serialize()
    return replace(plan, pretrained_stages=pretrained)


def _load_or_train_stage(
    model_class: type[AnyModel],
    config: ModelConfig,
    source: TrainingSpec | PretrainedModelRef,
    resources: TaskResources,
) -> AnyModel:
    if isinstance(source, PretrainedModelRef):
        return load_or_train_stage(model_class, config, source)
    log_notice(f"Training the {model_class.KIND} model on {source.corpus}")
    corpus = load_external_stage_corpus(model_class, config, source)
    used_documents = [
        document
        for document in corpus
        if normalize_split_name(document.split or "train") in ("train", "dev")
    ]
    encode_on_cluster(used_documents, config.get_encoders(), resources)
    return train_model(model_class, config, source, corpus)


def _run_job(plan: TrainingPlan, task: _JobTask) -> tuple[ScoredDocuments, list[SerializedModel]]:
    job = task.job
    prepare_plan_worker(plan)
    documents_by_id = {document.id: document for document in plan.corpus}
    pretrained = plan.pretrained_stages
    needs_detector = plan.given_mentions is None or plan.config.uses_detector_for_linking
    pipeline = Pipeline.train(
        plan.config,
        [documents_by_id[document_id] for document_id in job.training_ids],
        seed=job.seed,
        threads=plan.threads,
        profiler=Profiler.deserialize(pretrained["profiler"]) if "profiler" in pretrained else None,
        pairs=PairModel.deserialize(pretrained["pairs"]) if "pairs" in pretrained else None,
        detection=_build_detection(job, task.fold_detections),
        with_triggers=job.name == FINAL_JOB_NAME or needs_detector,
    )
    if plan.thresholds:  # keep all candidates, since the search selects the threshold
        postprocessing = PostprocessingConfig(candidate_threshold=plan.config.candidate_threshold)
        pipeline = replace(pipeline, decisions=postprocessing)

    gold_documents = [documents_by_id[document_id] for document_id in job.scored_ids]
    given_mentions = None
    if plan.given_mentions is not None:
        given_mentions = [plan.given_mentions[document_id] for document_id in job.scored_ids]
    seed = job.seed if len(plan.seeds) > 1 else None
    predictions = []
    for prediction in pipeline.build_problems(gold_documents, given_mentions, plan.scoring):
        problem = prediction.problem.model_copy(update={"seed": seed})
        predictions.append(DocumentPrediction(prediction.document, None, problem))
    scored = ScoredDocuments(predictions, pipeline.find_training_overlap(gold_documents))
    return scored, pipeline.serialize_stages() if job.name == FINAL_JOB_NAME else []


def _build_detection(
    job: FitJob, fold_detections: Sequence[SerializedDetection]
) -> CrossFittedDetector | None:
    """Combine the folds' detectors. A fold is scored by the detector not trained on it."""
    if not fold_detections:
        return None
    folds = [serialized.deserialize() for serialized in fold_detections]
    detection = CrossFittedDetector.from_folds(folds)
    return detection if job.fold is None else replace(detection, detector=folds[job.fold].detector)


def _save_result(
    directory: Path, scored: ScoredDocuments, models: Sequence[SerializedModel]
) -> None:
    with atomic_write(directory) as temp_directory:
        write_problems(
            [prediction.problem for prediction in scored.predictions],
            temp_directory / "problems.jsonl",
        )
        write_documents(
            [prediction.document for prediction in scored.predictions],
            temp_directory / "documents.jsonl",
        )
        write_json(temp_directory / "overlaps.json", scored.overlaps)
        for model in models:
            model.save(temp_directory / model.kind)


def _read_results(directories: Sequence[Path]) -> ScoredDocuments:
    scored = ScoredDocuments()
    for directory in directories:
        problems = read_problems(directory / "problems.jsonl")
        documents = read_documents(directory / "documents.jsonl", ReadDiagnostics())
        for document, problem in zip(documents, problems, strict=True):
            scored.predictions.append(DocumentPrediction(document, None, problem))
        for stage, ids in json.loads(read_text(directory / "overlaps.json")).items():
            scored.overlaps[stage] = list(dict.fromkeys(scored.overlaps.get(stage, []) + ids))
    return scored
