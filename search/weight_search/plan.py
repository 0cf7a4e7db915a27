"""The plan of what a weight search trains on a corpus. Building it validates all input."""

from dataclasses import dataclass
from pathlib import Path

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint
from newstune.corpus.scorer_files import load_annotations
from newstune.corpus.splits import normalize_split_name
from newstune.models.datasets import filter_labelled_documents
from newstune.models.events.config import TriggerConfig
from newstune.models.events.pairs import PairModel
from newstune.models.events.triggers import TriggerModel
from newstune.models.manifest import SerializedModel
from newstune.models.storage import find_stage_directory
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.corpus_checks import check_pipeline_corpus
from newstune.pipeline.corpus_preparation import check_content_types, has_sentence_labels
from newstune.pipeline.problem_builder import replace_mentions
from newstune.pipeline.scoring_config import CorpusScoring
from newstune.pipeline.stage_loader import SEARCHABLE_MODEL_CLASSES, AnyModel, get_model_source
from newstune.pipeline.training_spec import TrainingSpec
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.splits import SplitAssignment

_DEFAULT_PROFILER_CORPUS = "newsdiscourse"


@dataclass(frozen=True)
class TrainingPlan:
    """A corpus, and the pipeline to train on it.

    Attributes:
        given_mentions: By id, the scored documents with the mentions to link, or None if the
            mentions are detected.
        user_models: The trained models that the user passed.
        pretrained_stages: By stage, the models that are used without retraining. Of the other
            user models, only the config is used.
        thresholds: The candidate detector thresholds. Empty unless mentions are detected.
        warnings: Warnings about the corpus, for every output that shows a score.
    """

    corpus: Corpus
    splits: SplitAssignment
    scoring: CorpusScoring
    config: PipelineConfig
    given_mentions: dict[str, Document] | None
    user_models: list[SerializedModel]
    pretrained_stages: dict[str, SerializedModel]
    thresholds: list[float]
    fold_count: int
    seeds: list[int]
    threads: int
    warnings: list[str]

    def get_documents(self, split: str) -> list[Document]:
        """Return the documents of `split` that have event annotations."""
        return _get_annotated_documents(self.corpus, split)

    def get_all_documents(self) -> list[Document]:
        """Return all documents that are used for training or scoring."""
        splits = dict.fromkeys(["train", *map(normalize_split_name, self.splits.scored)])
        return [document for split in splits for document in self.get_documents(split)]


def plan_training(settings: WeightSearchConfig, corpus: Corpus) -> TrainingPlan:
    """Validate `settings` against `corpus`, load the user's models, and return the plan.

    Raises:
        InputError: If a split, an annotation or a dependency is missing, or if a user's model was
            trained or selected on the test documents.
    """
    config = settings.models
    splits = SplitAssignment.from_settings(settings, corpus.splits, corpus.name)
    training_documents = corpus.split("train")
    filter_labelled_documents(PairModel, config.pairs, training_documents, f"{corpus.name}, train")
    warnings = check_pipeline_corpus(corpus, splits.parts)
    for warning in warnings:
        log_notice(warning)
    scoring = settings.scoring.resolve_for_corpus(corpus)
    given_mentions = _load_given_mentions(settings.mentions, corpus, splits, scoring)

    user_models = []
    pretrained_stages = {}
    for stage in SEARCHABLE_MODEL_CLASSES:
        path = getattr(settings, stage)
        if not path:
            continue
        model_directory = find_stage_directory(Path(path).expanduser(), stage)
        model = SEARCHABLE_MODEL_CLASSES[stage].load(model_directory)
        config = config.with_overrides({stage: model.config}, location=model_directory)
        if stage != "profiler":
            _check_no_test_leakage(model, model_directory, corpus, splits)
        user_models.append(model.serialize())
        if stage == "triggers":
            log_notice("The detector's config is trained again on this corpus")
        elif _is_trained_on(model, corpus):
            log_notice(
                f"The {stage} model was trained on this corpus, so its config is cross-fitted"
            )
        else:
            pretrained_stages[stage] = user_models[-1]
            config = config.with_overrides(
                {f"{stage}_from": get_model_source(model, model_directory)}
            )

    if not config.profiler_from and has_sentence_labels(training_documents):
        check_content_types(training_documents, corpus.name)
    elif not config.profiler_from:
        training_spec = TrainingSpec(corpus=_DEFAULT_PROFILER_CORPUS, threads=settings.cpus)
        config = config.with_overrides({"profiler_from": training_spec})
    config.check_installed()

    return TrainingPlan(
        corpus=corpus,
        splits=splits,
        scoring=scoring,
        config=config.with_overrides({"folds": settings.folds}).pin_revisions(),
        given_mentions=given_mentions,
        user_models=user_models,
        pretrained_stages=pretrained_stages,
        fold_count=settings.folds,
        seeds=list(range(settings.seed, settings.seed + settings.seeds)),
        thresholds=_clip_thresholds(settings.thresholds, config) if given_mentions is None else [],
        threads=settings.cpus,
        warnings=warnings,
    )


def _clip_thresholds(thresholds: list[float], config: PipelineConfig) -> list[float]:
    """Raise thresholds to `config.candidate_threshold`, below which no span is scored."""
    return sorted({max(threshold, config.candidate_threshold) for threshold in thresholds})


def _get_annotated_documents(corpus: Corpus, split: str) -> list[Document]:
    return filter_labelled_documents(
        TriggerModel, TriggerConfig(), corpus.split(split), f"{corpus.name}, {split}"
    )


def _load_given_mentions(
    mentions: str, corpus: Corpus, splits: SplitAssignment, scoring: CorpusScoring
) -> dict[str, Document] | None:
    """Return the scored documents by id. `mentions` is `gold`, `predicted` (None) or a TBF file."""
    documents = [
        document for split in splits.scored for document in _get_annotated_documents(corpus, split)
    ]
    if mentions == "predicted":
        return None
    if mentions != "gold":
        annotations = load_annotations(Path(mentions))
        documents = replace_mentions(documents, annotations, mentions, scoring.types)
    return {document.id: document for document in documents}


def _is_trained_on(model: AnyModel, corpus: Corpus) -> bool:
    """Return whether `model` was trained on `corpus`, and can be retrained on it."""
    has_labels = any(model.has_labels(model.config, document) for document in corpus.split("train"))
    return has_labels and bool(model.find_training_overlap(corpus.documents))


def _check_no_test_leakage(
    model: AnyModel, model_directory: Path, corpus: Corpus, splits: SplitAssignment
) -> None:
    """Reject an event model that was trained or selected on this search's test documents."""
    duplicated_ids = {document_id for ids in corpus.find_split_overlaps() for document_id in ids}
    used_fingerprints = model.used_fingerprints
    leaked_ids = []
    test_splits = [split for split in splits.reported if split in corpus.test_splits]
    for split in test_splits:
        for document in corpus.split(split):
            was_used = compute_fingerprint(document) in used_fingerprints
            if was_used and document.id not in duplicated_ids:
                leaked_ids.append(document.id)
    if leaked_ids:
        raise InputError(
            f"{model_directory} was trained or chosen on {len(leaked_ids)} of this search's test "
            f"documents, such as {leaked_ids[0]}. Use `search all` or "
            "`search pairs --set nested=false`, which hold them out, or pass --report-on none."
        )
