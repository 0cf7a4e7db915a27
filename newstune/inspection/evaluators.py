"""Evaluators, which compute a trained model's scores, errors and per-document counts."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.config import RawContent
from newstune.core.document import Document, Mention
from newstune.corpus.corpus import Corpus
from newstune.ilp.problem import Problem
from newstune.ilp.solver import Solver
from newstune.ilp.solver_config import PROOF_TIMEOUT_SECONDS
from newstune.ilp.weights import Weights
from newstune.inspection.chain_errors import AlignedDocument, ChainErrors
from newstune.inspection.document_counts import (
    DocumentCounts,
    Scores,
    build_pair_scorer,
    compute_document_key,
    compute_f1_by_name,
    compute_label_scores,
    compute_speech_scores,
)
from newstune.inspection.error_report import ErrorAnalysis
from newstune.inspection.model_settings import describe_model, shorten_hash
from newstune.inspection.sentence_errors import LabelledSentence, SentenceErrors
from newstune.inspection.term_ablation import solve_and_align_prediction
from newstune.metrics.coreference import build_f1_report
from newstune.metrics.matching import MatchRule, align_mentions
from newstune.models.events.pairs import PairModel
from newstune.models.nn.training import UNLABELLED
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler
from newstune.pipeline.coreference_counts import compute_counts_by_match
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.problem_builder import DocumentPrediction
from newstune.pipeline.scoring_config import ScoringConfig
from newstune.pipeline.stage_loader import AnyModel


@dataclass(frozen=True)
class ModelEvaluator:
    """Evaluates a profiler, pair model or detector on encoded examples.

    Attributes:
        dataset_name: A description of the documents of `examples`.
        leaked_ids: The held-out documents whose text was also used to train or select the model.
    """

    model: AnyModel
    examples: Sequence[Any]
    dataset_name: str
    leaked_ids: Sequence[str] = ()

    @property
    def documents(self) -> list[Document]:
        return [example.document for example in self.examples]

    def get_settings(self) -> RawContent:
        return describe_model(self.model)

    @property
    def metric(self) -> str:
        return str(self.model.config.metric)

    def find_training_overlap(self) -> dict[str, list[str]]:
        """Return, by stage, the ids of the evaluated documents that it was trained on."""
        return {self.model.KIND: self.model.find_training_overlap(self.documents)}

    def compute_scores(self) -> Scores:
        return self.model.compute_scores(self.examples)

    def analyse_errors(self) -> ErrorAnalysis:
        model = self.model
        if isinstance(model, Profiler):
            sentences = _build_labelled_sentences(model, self.examples)
            return ErrorAnalysis(self.dataset_name, SentenceErrors(model.config.classes, sentences))
        has_chains = isinstance(model, PairModel)
        aligned_documents = [
            AlignedDocument.from_documents(key, response, "span", has_chains)
            for key, response in zip(self.documents, model.annotate(self.examples), strict=True)
        ]
        return ErrorAnalysis(self.dataset_name, ChainErrors(aligned_documents))

    def compute_document_counts(self) -> DocumentCounts:
        model = self.model
        if isinstance(model, Profiler):
            return _count_labels(model, self.examples, self.documents)
        if isinstance(model, PairModel):
            confusions = model.compute_confusion_matrices(self.examples)
            return DocumentCounts.from_documents(
                "pairs", self.documents, confusions, build_pair_scorer(confusions)
            )
        return _count_mentions(self.documents, model.annotate(self.examples))


def _build_labelled_sentences(
    model: Profiler, examples: Sequence[Example]
) -> list[LabelledSentence]:
    classes = model.config.classes
    sentences = []
    for example, profile in zip(examples, model.predict(examples), strict=True):
        confidences, predicted_indices = (
            tensor.tolist() for tensor in profile.probabilities.max(1)
        )
        for segment_index, gold_index in enumerate(example.gold(model.config).tolist()):
            if gold_index != UNLABELLED:
                label_names = classes[gold_index], classes[predicted_indices[segment_index]]
                sentences.append(
                    LabelledSentence(
                        example.document, segment_index, *label_names, confidences[segment_index]
                    )
                )
    return sentences


def _count_labels(
    model: Profiler, examples: Sequence[Example], documents: Sequence[Document]
) -> DocumentCounts:
    """Count the labels by document. Classes are sorted, so their config order has no effect."""
    classes = sorted(model.config.classes)
    class_order = [model.config.classes.index(name) for name in classes]
    counts = []
    for matrix in model.compute_confusion_matrices(examples):
        counts.append(np.stack([matrix.diagonal(), matrix.sum(0), matrix.sum(1)])[:, class_order])
    task = f"the labels {', '.join(classes)}"
    scorer = compute_speech_scores if model.config.task == "speech" else compute_label_scores
    return DocumentCounts.from_documents(
        task, documents, np.array(counts), partial(scorer, classes)
    )


def _count_mentions(keys: Sequence[Document], responses: Sequence[Document]) -> DocumentCounts:
    """Count the correct, predicted and gold mentions by document, overall and by event type."""
    type_names: dict[str, str] = {}
    for key in keys:
        type_names |= {
            mention.normalized_type: mention.event_type
            for mention in key.mentions or ()
            if mention.event_type
        }

    def count_matches(
        key: Sequence[Mention], response: Sequence[Mention], match: MatchRule
    ) -> list[int]:
        _, missed = align_mentions(key, response, match)
        return [len(key) - len(missed), len(response), len(key)]

    counts = []
    for key, response in zip(keys, responses, strict=True):
        sides = key.mentions or (), response.mentions or ()
        columns = [count_matches(*sides, "span")]
        if type_names:
            columns.append(count_matches(*sides, "type"))
        for normalized_type in sorted(type_names):
            gold, predicted = (
                [mention for mention in side if mention.normalized_type == normalized_type]
                for side in sides
            )
            columns.append(count_matches(gold, predicted, "span"))
        counts.append(np.transpose(columns))
    type_metrics = [f"f1_{type_names[normalized_type]}" for normalized_type in sorted(type_names)]
    metric_names = ["mention_f1", "typed_f1", *type_metrics] if type_names else ["mention_f1"]
    return DocumentCounts.from_documents(
        "mentions", keys, np.array(counts), partial(compute_f1_by_name, metric_names)
    )


@dataclass(frozen=True)
class PipelineEvaluator:
    """Evaluates a pipeline on a corpus.

    Attributes:
        corpus: The documents to score. Its name describes them in reports.
        leaked_ids: The held-out documents whose text was also used to train or select the model.
    """

    pipeline: Pipeline
    corpus: Corpus
    scoring: ScoringConfig
    leaked_ids: Sequence[str] = ()

    @property
    def dataset_name(self) -> str:
        return f"{self.corpus.name}, with {self.scoring.mentions} mentions"

    def get_settings(self) -> RawContent:
        pipeline = self.pipeline
        models = {stage.KIND: describe_model(stage) for stage in pipeline.get_stages()}
        configs = {
            "weights": pipeline.weights,
            "decisions": pipeline.decisions,
            "scoring": self.scoring,
        }
        settings: RawContent = {name: config.dump() for name, config in configs.items()}
        return settings | dict(models) | {"corpus_hash": shorten_hash(pipeline.corpus_hash)}

    @property
    def metric(self) -> str:
        return "avg"

    def find_training_overlap(self) -> dict[str, list[str]]:
        """Return, by stage, the ids of the evaluated documents that it was trained on."""
        return self.pipeline.find_training_overlap(self.corpus.documents)

    def compute_scores(self) -> Scores:
        _, predictions = self._gold_and_predictions
        return self.pipeline.score_predictions(predictions, self.scoring.match)

    @cached_property
    def _gold_and_predictions(self) -> tuple[list[Document], list[DocumentPrediction]]:
        return self.pipeline.predict_gold_documents(self.corpus, self.scoring)

    def analyse_errors(self) -> ErrorAnalysis:
        gold_documents, predictions = self._gold_and_predictions
        match = self.scoring.match
        types = self.scoring.resolve_for_corpus(self.corpus).types
        weights = self.pipeline.weights
        with closing(Solver()) as solver:
            solver.deadline = time.monotonic() + PROOF_TIMEOUT_SECONDS
            pairs = zip(predictions, gold_documents, strict=True)
            aligned_documents = [
                solve_and_align_prediction(prediction, key, match, types, weights, solver)
                for prediction, key in pairs
            ]
        return ErrorAnalysis(self.dataset_name, ChainErrors(aligned_documents))

    def compute_document_counts(self) -> DocumentCounts:
        gold_documents, predictions = self._gold_and_predictions
        problems = [prediction.problem for prediction in predictions]
        match = self.scoring.match
        counts = compute_chain_counts(problems, self.pipeline.weights, match)
        types = self.scoring.resolve_for_corpus(self.corpus).types
        task = f"{match}-matched chains of {types} types"
        return DocumentCounts.from_documents(task, gold_documents, counts, build_f1_report)

    def get_sorted_document_ids(self) -> list[str]:
        """Return the document ids in the order of `compute_document_counts`."""
        gold_documents, _ = self._gold_and_predictions
        return [document.id for document in sorted(gold_documents, key=compute_document_key)]


def compute_chain_counts(problems: Sequence[Problem], weights: Weights, match: MatchRule) -> Floats:
    """Solve each problem, and return its coreference counts as [document, count]."""
    with closing(Solver()) as solver:
        return np.array(
            [compute_counts_by_match([problem], weights, solver)[match] for problem in problems]
        )
