"""Tables 2 and 3 of Araki et al. (2014), a feature ablation, and a comparison of decodings."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np

from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.core.tables import Table
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.loader import load_corpus
from newstune.corpus.splits import make_folds
from newstune.metrics.relations import compute_relation_confusion, compute_relation_scores
from newstune.models.datasets import Datasets
from newstune.models.events.config import Decoding, PairConfig
from newstune.models.events.decoding import decode_relations
from newstune.models.events.pairs import PairModel
from newstune.reproduce.runner import (
    ReproductionExperiment,
    ReproductionRequest,
    RowResult,
    run_reproduction,
)
from newstune.search.reports.published_results import FIRST_STAGE_BLANC, VOTING_BLANC
from newstune.search.storage.legacy import restore_recorded_corpus
from newstune.search.storage.summaries import Scores

_FOLD_COUNT = 5
_PAPER_ROW = "all features"
_NEURAL_ROW = "neural"
_PAPER_FEATURE_GROUPS = {
    "lexical": {"lexical"},
    "syntactic": {"syntactic"},
    "semantic": {"ontology", "wordnet", "vectors", "verbocean", "schemas"},
    "arguments": {"arguments"},
    "discourse": {"discourse"},
}
_LINK_COLUMNS = {
    "positive_recall": "positive R",
    "positive_precision": "positive P",
    "negative_recall": "negative R",
    "negative_precision": "negative P",
}
_BLANC_METRICS = ("blanc_fc", "blanc_sp", "blanc_ss", "blanc_nc", "directed_f1")


class _SubeventFoldResult(RowResult):
    """The scores on one held-out fold, and its confusion matrix for each decoding method."""

    scores: Scores
    confusions: dict[str, list[list[int]]]

    def get_metrics(self) -> Scores:
        return self.scores


def reproduce_subevents(request: ReproductionRequest) -> Sequence[Table]:
    """Cross-validate the paper's system, with all features and without each feature group."""
    configs = _build_row_configs(request)
    corpus = load_corpus(request.corpus, ANY_LABELS)
    if not any(document.subevents for document in corpus):
        raise InputError(f"{corpus.name}: no document has subevent links")
    if len(set(assign_groups(corpus))) < _FOLD_COUNT:
        raise InputError(
            f"{corpus.name}: five folds need five or more documents or groups, "
            f"got {len(set(assign_groups(corpus)))}"
        )

    corpus = restore_recorded_corpus(corpus, request.output_directory)
    train = partial(_train_fold, Datasets(PairModel, corpus))
    return run_reproduction(
        request,
        ReproductionExperiment(corpus, configs, _FOLD_COUNT, train, _SubeventFoldResult),
        _build_tables,
    )


def _build_row_configs(request: ReproductionRequest) -> dict[str, PairConfig]:
    def build_default_config(variant: str) -> PairConfig:
        return PairConfig.parse(
            request.defaults.fill_model_config("pairs", {"variant": variant}), variant
        )

    paper_config = build_default_config("araki").with_overrides(request.overrides)
    file_based_groups = [
        group for group in ("verbocean", "schemas") if getattr(paper_config, group)
    ]
    paper_config = paper_config.with_overrides(
        {"features": list(dict.fromkeys([*paper_config.features, *file_based_groups]))}
    )
    paper_config.check_installed()

    configs = {
        _PAPER_ROW: paper_config,
        _NEURAL_ROW: build_default_config("neural").with_overrides(
            {"encoder": paper_config.encoder}
        ),
    }
    for name, dropped_groups in _PAPER_FEATURE_GROUPS.items():
        retained_groups = [group for group in paper_config.features if group not in dropped_groups]
        if 0 < len(retained_groups) < len(paper_config.features):
            configs[f"without {name}"] = paper_config.with_overrides({"features": retained_groups})
    return configs


def _train_fold(
    datasets: Datasets[PairModel], config: PairConfig, fold: int
) -> _SubeventFoldResult:
    examples = datasets.get_examples(config, None)
    folds = make_folds(assign_groups(example.document for example in examples), _FOLD_COUNT)
    training_examples = [
        example
        for example, example_fold in zip(examples, folds, strict=True)
        if example_fold != fold
    ]
    held_out_examples = [
        example
        for example, example_fold in zip(examples, folds, strict=True)
        if example_fold == fold
    ]
    model = PairModel.train(config, training_examples, [], seed=0)

    probabilities = [model.predict_probabilities(example) for example in held_out_examples]
    confusions = {}
    for decoding in get_args(Decoding):
        matrices = []
        for example, pair_probabilities in zip(held_out_examples, probabilities, strict=True):
            predicted = decode_relations(pair_probabilities, model.decision_costs, decoding)
            matrices.append(compute_relation_confusion(example.relations, predicted))
        confusions[decoding] = np.sum(matrices, axis=0).tolist()
    return _SubeventFoldResult(
        scores=compute_relation_scores(np.array(confusions["pairs"])), confusions=confusions
    )


def _build_tables(results: dict[str, list[_SubeventFoldResult]]) -> list[Table]:
    def compute_pooled_scores(row: str, decoding: str) -> Scores:
        return compute_relation_scores(
            np.sum([fold.confusions[decoding] for fold in results[row]], axis=0)
        )

    def compute_link_cells(decoding: str, relation: str) -> list[float]:
        scores = compute_pooled_scores(_PAPER_ROW, decoding)
        return [
            *(scores[f"{relation}_{name}"] for name in _LINK_COLUMNS),
            scores[f"blanc_{relation}"],
        ]

    def compute_blanc_cells(row: str, decoding: str) -> list[float]:
        scores = compute_pooled_scores(row, decoding)
        return [scores[name] for name in _BLANC_METRICS]

    first_stage_rows = []
    for relation, published_blanc in FIRST_STAGE_BLANC.items():
        first_stage_rows.append(
            [relation.upper(), *compute_link_cells("pairs", relation), published_blanc]
        )
    voting_rows = []
    for option, (decoding, published_blanc) in enumerate(VOTING_BLANC.items(), 1):
        voting_rows.append(
            [f"option {option}", *compute_link_cells(decoding, "sp"), published_blanc]
        )
    ablation_rows = [
        [row, *compute_blanc_cells(row, "pairs")] for row in results if row != _NEURAL_ROW
    ]
    decoding_rows = []
    for model, row in (("logistic regression", _PAPER_ROW), ("network", _NEURAL_ROW)):
        for decoding in get_args(Decoding):
            decoding_rows.append([f"{model}, {decoding}", *compute_blanc_cells(row, decoding)])

    columns = ["", *_LINK_COLUMNS.values(), "BLANC", "paper's, on IC"]
    note = "Pooled over five folds and all pairs. The paper's figures are on another corpus, IC."
    return [
        Table("Table 2: the first stage", columns, first_stage_rows, note),
        Table("Table 3: SP after parent voting", columns, voting_rows, note),
        Table(
            "The first stage without each group of features", ["", *_BLANC_METRICS], ablation_rows
        ),
        Table("Voting against a consistent structure", ["", *_BLANC_METRICS], decoding_rows),
    ]
