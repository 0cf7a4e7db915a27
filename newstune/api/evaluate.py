"""The `evaluate` function, which scores a model on held-out documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from newstune.api.model_uri import Location, resolve_local_path
from newstune.core.file_io import write_text
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.event_types import TypeSet, get_evaluated_types
from newstune.corpus.hash_lookup import load_corpus_by_hash
from newstune.corpus.loader import CorpusLike, load_corpus
from newstune.corpus.splits import normalize_split_name
from newstune.inspection.error_report import GENERATOR_TAG
from newstune.inspection.evaluators import ModelEvaluator, PipelineEvaluator
from newstune.metrics.matching import MatchRule
from newstune.models.datasets import encode_examples, filter_labelled_documents
from newstune.models.storage import find_model_directory, read_manifest
from newstune.pipeline.corpus_checks import describe_leakage, describe_missing_coreference
from newstune.pipeline.evaluation_split import select_evaluation_documents
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.scoring_config import ScoringConfig
from newstune.pipeline.stage_loader import (
    SEARCHABLE_MODEL_CLASSES,
    AnyModel,
    create_missing_corpus_error,
    get_expected_labels,
    load_model_corpus,
)
from newstune.storage.overwrite_checks import check_output_file


class Evaluation(dict[str, float]):
    """A dictionary of scores by metric name, in percent.

    Attributes:
        warnings: Caveats on the scores, such as test documents that were also used for training or
            model selection.
    """

    warnings: Sequence[str] = ()


def evaluate(
    model: Location,
    corpus: CorpusLike | None = None,
    split: str | None = None,
    *,
    mentions: Literal["gold", "predicted"] | None = None,
    match: MatchRule | None = None,
    types: TypeSet | None = None,
    errors: Location | None = None,
) -> Evaluation:
    """Score a model on a corpus.

    Args:
        model: A model directory, a search directory or a `runs:/ID/model` URI.
        corpus: The corpus to score on. By default the one that the model was trained on.
        split: The split to score on. By default the test splits, or the whole of a new corpus that
            has no splits.
        mentions: Whether a pipeline resolves `gold` or `predicted` mentions. By default as in its
            search.
        match: Whether a pipeline's mentions match the gold ones by `span`, or by span and event
            `type`. By default as in its search.
        types: The event types to score: `all` or `kbp-2016`. By default as in the search, or else
            as in the corpus's task.
        errors: An HTML file to write an error analysis to. The default split is then the validation
            split.

    Returns:
        A dictionary of scores in percent, under the metric names of `summary.json`. Its `warnings`
        attribute lists caveats such as data leakage.

    Raises:
        InputError: If the model or corpus cannot be loaded, the model's own corpus has changed, no
            held-out documents remain, or `errors` is an existing file that is not an error
            analysis.
    """
    options = {"mentions": mentions, "match": match, "types": types}
    report_path = None if errors is None else Path(errors).expanduser()
    if report_path:
        check_output_file(report_path, [], lambda path: GENERATOR_TAG.encode() in path.read_bytes())
    evaluator = load_evaluator(model, corpus, split, options, prefers_validation=bool(report_path))
    if isinstance(evaluator, PipelineEvaluator):
        log_notice(
            f"Scoring with {evaluator.scoring.mentions} mentions, {evaluator.scoring.match}-matched"
        )
    warnings = list_warnings(evaluator)
    for warning in warnings:
        log_notice(warning)
    if report_path:
        write_text(report_path, evaluator.analyse_errors().render_page())
        log_notice(f"The errors on {evaluator.dataset_name} are in {report_path}")
    evaluation = Evaluation(evaluator.compute_scores())
    evaluation.warnings = warnings
    return evaluation


def list_warnings(evaluator: ModelEvaluator | PipelineEvaluator) -> list[str]:
    """Return warnings about data leakage and missing coreference in the evaluated documents."""
    warnings = describe_leakage(evaluator.leaked_ids, "those scored", "train or dev")
    for stage, document_ids in evaluator.find_training_overlap().items():
        if document_ids:
            warnings.append(
                f"The {stage} model was trained on {len(document_ids)} of these documents, "
                f"such as {document_ids[0]}."
            )
    if isinstance(evaluator, PipelineEvaluator):
        warnings += describe_missing_coreference(evaluator.corpus, "these documents")
    return warnings


def load_evaluator(
    model: Location,
    corpus: CorpusLike | None,
    split: str | None,
    options: Mapping[str, object],
    prefers_validation: bool,
) -> ModelEvaluator | PipelineEvaluator:
    """Load a model together with the documents to score it on.

    Args:
        model: A model directory, a search directory or a `runs:/` URI.
        corpus: The corpus to score on, or None for the model's own.
        split: The split to score on, or None for the default.
        options: Overrides of a pipeline's `ScoringConfig`. None values are ignored.
        prefers_validation: Whether the default is the validation split, if there is one.
    """
    model_directory = find_model_directory(resolve_local_path(model))
    kind = read_manifest(model_directory, *SEARCHABLE_MODEL_CLASSES, "pipeline")["kind"]
    split = None if split is None else str(split)  # a split named by a year may be an int
    overrides = {name: value for name, value in options.items() if value}
    ScoringConfig.parse(overrides, "evaluate")
    request = _DatasetRequest(corpus, split, prefers_validation)
    if kind == "pipeline":
        return _load_pipeline_evaluator(model_directory, request, overrides)
    loaded_model = SEARCHABLE_MODEL_CLASSES[str(kind)].load(model_directory)
    return _build_model_evaluator(loaded_model, model_directory, request)


@dataclass(frozen=True)
class _DatasetRequest:
    """The corpus and split that the user requested."""

    corpus: CorpusLike | None
    split: str | None
    prefers_validation: bool

    def select_split(self, corpus: Corpus, has_generated_splits: bool) -> str | None:
        """Return the split to score on, or None for the test splits.

        `has_generated_splits` is whether the model's search generated the corpus's missing splits.
        """
        has_validation = has_generated_splits or "dev" in map(normalize_split_name, corpus.splits)
        return self.split or ("dev" if self.prefers_validation and has_validation else None)


def _build_model_evaluator(
    model: AnyModel, model_directory: Path, request: _DatasetRequest
) -> ModelEvaluator:
    if request.corpus is None:
        corpus = load_model_corpus(model, model_directory)
    else:
        corpus = load_corpus(request.corpus, get_expected_labels(model.config))
    is_training_corpus = request.corpus is None or corpus.name == model.metadata.corpus
    split = request.select_split(corpus, is_training_corpus and bool(model.metadata.chosen_on))
    selection = select_evaluation_documents(corpus, split, model, is_training_corpus)
    documents = filter_labelled_documents(
        type(model), model.config, selection.documents, selection.location
    )
    examples = encode_examples(type(model), model.config, documents)
    return ModelEvaluator(model, examples, selection.location, selection.leaked_ids)


def _load_pipeline_evaluator(
    model_directory: Path, request: _DatasetRequest, overrides: Mapping[str, object]
) -> PipelineEvaluator:
    pipeline = Pipeline.load(model_directory)
    if request.corpus is not None:
        corpus = load_corpus(request.corpus, ANY_LABELS)
    elif pipeline.corpus is not None:
        corpus = load_corpus_by_hash(
            pipeline.corpus,
            pipeline.corpus_hash,
            labels=ANY_LABELS,
            prepare=Corpus.with_splits,
            option="--corpus",
            base_directory=model_directory,
        )
    else:
        raise create_missing_corpus_error(model_directory)
    scoring = pipeline.scoring.with_overrides(overrides)
    scoring = scoring.with_overrides({"types": scoring.types or get_evaluated_types(corpus)})

    # The singleton model is the one stage that is always trained on the pipeline's own corpus.
    is_training_corpus = request.corpus is None or corpus.name == pipeline.corpus
    split = request.select_split(corpus, is_training_corpus)
    selection = select_evaluation_documents(
        corpus, split, pipeline.singletons, is_training_corpus, scoring.tuned_on
    )
    scored_corpus = Corpus(selection.location, tuple(selection.documents))
    return PipelineEvaluator(pipeline, scored_corpus, scoring, selection.leaked_ids)
