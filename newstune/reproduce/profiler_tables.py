"""Tables 2 to 6 of Choubey et al. (2020): label distributions, and each profiler's scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from newstune.core.config import flatten_numbers
from newstune.core.content_types import CONTENT_TYPES
from newstune.core.errors import InputError, format_suggestion
from newstune.core.progress import log_notice
from newstune.core.tables import Table, format_mean_std
from newstune.corpus.corpus import Corpus
from newstune.corpus.loader import load_corpus
from newstune.metrics.intervals import compute_mean_and_std
from newstune.models.datasets import Datasets
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.metrics import compute_task_scores
from newstune.models.profiler.model import Profiler
from newstune.pipeline.corpus_checks import check_model_corpus
from newstune.reproduce.runner import (
    ReproductionExperiment,
    ReproductionRequest,
    RowResult,
    run_reproduction,
)
from newstune.search.reports.published_results import CONTENT_F1, SPEECH_F1
from newstune.search.storage.summaries import Scores


class _ProfilerSeedResult(RowResult):
    """The result of one profiler variant with one seed. Its fields are stored in the journal.

    Attributes:
        scores: The test scores under `test`, and the main metric by domain under `domain`.
        confusion: The confusion matrix on the validation split.
    """

    scores: dict[str, Scores]
    confusion: list[list[int]]

    def get_metrics(self) -> Scores:
        return flatten_numbers(self.scores)


_ResultsByRow = dict[str, list[_ProfilerSeedResult]]


def reproduce_profiler(
    request: ReproductionRequest, seed_count: int, variants: Sequence[str] | None
) -> Sequence[Table]:
    """Train each variant on content types, and table 5's also on speech, and build the tables."""
    variants = variants or list(CONTENT_F1)
    for variant in variants:
        if variant not in CONTENT_F1:
            hint = format_suggestion(variant, CONTENT_F1)
            raise InputError(f"{variant!r} is not a variant of the paper: {hint}")
    corpus = load_corpus(request.corpus).with_splits()
    rows = [("content", variant) for variant in variants]
    if any(sentence.speech for document in corpus for sentence in document.sentences):
        rows += [("speech", variant) for variant in variants if variant in SPEECH_F1]

    datasets = Datasets(Profiler, corpus)
    configs = {}
    warnings: dict[str, list[str]] = {}  # by task
    for task, variant in rows:
        content = request.defaults.fill_model_config("profiler", {"task": task, "variant": variant})
        config = ProfilerConfig.parse(content, variant).with_overrides(request.overrides)
        config.check_installed()
        datasets.get_documents(config, None)  # raises if the corpus lacks this task's labels
        configs[f"{task} {variant}"] = config
        if task not in warnings:
            warnings[task] = check_model_corpus(config, corpus)
    for warning in warnings["content"]:
        log_notice(warning)

    experiment = ReproductionExperiment(
        corpus, configs, seed_count, partial(_train_seed, datasets), _ProfilerSeedResult
    )
    build_tables = partial(_build_tables, corpus, next(iter(configs.values())), warnings)
    return run_reproduction(request, experiment, build_tables)


def _train_seed(
    datasets: Datasets[Profiler], config: ProfilerConfig, seed: int
) -> _ProfilerSeedResult:
    model = datasets.train(config, seed)
    test_examples = []
    for split in datasets.corpus.test_splits:
        test_examples += datasets.get_examples(config, split)
    confusion_matrices = model.compute_confusion_matrices(test_examples)

    domains = np.array([example.document.domain or "" for example in test_examples])
    score_by_domain = {}
    for domain in sorted(set(domains.tolist()) - {""}):
        score_by_domain[domain] = compute_task_scores(
            confusion_matrices[domains == domain].sum(0), config.task, config.classes
        )[config.metric]
    scores = {
        "test": compute_task_scores(confusion_matrices.sum(0), config.task, config.classes),
        "domain": score_by_domain,
    }
    confusion = model.compute_confusion_matrices(datasets.get_examples(config, "dev")).sum(0)
    return _ProfilerSeedResult(scores=scores, confusion=confusion.tolist())


def _build_tables(
    corpus: Corpus,
    config: ProfilerConfig,
    warnings: Mapping[str, list[str]],
    results: _ResultsByRow,
) -> list[Table]:
    content_results = _select_task_results("content", results)
    seed_count = len(next(iter(content_results.values())))
    note = (
        f"This run: {Path(corpus.name).name} test, seeds: {seed_count}, {config.encoder.name}, "
        f"width {config.width}, {config.epochs} epochs, batches of {config.batch_size}, learning "
        f"rate {config.learning_rate:g}. The paper's: NewsDiscourse, 10 seeds, ELMo, width 512."
    )
    tables = [
        _build_distribution_table("Table 2: content types by domain", corpus, "domain"),
        _build_distribution_table("Table 3: content types by source", corpus, "source"),
        _build_content_table(content_results, "\n".join([note, *warnings["content"]])),
        _build_speech_table(
            _select_task_results("speech", results), "\n".join([note, *warnings.get("speech", [])])
        ),
        _build_confusion_table(content_results.get("document_encoding", [])),
        _build_domain_table(content_results, "\n".join(warnings["content"])),
    ]
    return [table for table in tables if table.rows]


def _select_task_results(task: str, results: _ResultsByRow) -> _ResultsByRow:
    """Return the results of `task`, by variant."""
    prefix = f"{task} "
    return {row.removeprefix(prefix): results[row] for row in results if row.startswith(prefix)}


def _build_distribution_table(title: str, corpus: Corpus, attribute_name: str) -> Table:
    rows = []
    for attribute_value in sorted(
        {getattr(document, attribute_name) for document in corpus} - {None}
    ):
        counts: Counter[str | None] = Counter()
        for document in corpus:
            if getattr(document, attribute_name) == attribute_value:
                counts.update(sentence.content_type for sentence in document.sentences)
        total = counts.total()
        cells = [
            f"{counts[content_type]} ({100 * counts[content_type] / total:.1f})"
            for content_type in CONTENT_TYPES
        ]
        rows.append([attribute_value, *cells])
    return Table(f"{title}: sentences (percent)", ["", *CONTENT_TYPES], rows)


def _build_content_table(results: _ResultsByRow, note: str) -> Table:
    rows = []
    for variant, seed_results in results.items():
        means, stds = compute_mean_and_std([result.scores["test"] for result in seed_results])
        row: list[object] = [variant]
        row += [means[f"f1_{content_type}"] for content_type in CONTENT_TYPES]
        row += [means["macro_precision"], means["macro_recall"]]
        row += [format_mean_std(means[name], stds.get(name)) for name in ("macro_f1", "micro_f1")]
        row += CONTENT_F1[variant].values()
        rows.append(row)
    columns = ["", *CONTENT_TYPES, "P", "R", "macro F1", "micro F1"]
    columns += ["paper's macro", "paper's micro"]
    return Table("Table 4: content types", columns, rows, note, digits=1)


def _build_speech_table(results: _ResultsByRow, note: str) -> Table:
    rows = []
    for variant, seed_results in results.items():
        means, stds = compute_mean_and_std([result.scores["test"] for result in seed_results])
        f1 = format_mean_std(means["f1"], stds.get("f1"))
        rows.append([variant, means["precision"], means["recall"], f1, SPEECH_F1[variant]])
    return Table("Table 5: speech", ["", "P", "R", "F1", "paper's F1"], rows, note, digits=1)


def _build_confusion_table(seed_results: Sequence[_ProfilerSeedResult]) -> Table:
    rows = []
    if seed_results:
        matrix = np.mean([result.confusion for result in seed_results], axis=0).tolist()
        rows = [
            [content_type, *row] for content_type, row in zip(CONTENT_TYPES, matrix, strict=True)
        ]
    title = "Table 6: gold (rows) against document_encoding's predictions, on validation"
    return Table(title, ["", *CONTENT_TYPES], rows, digits=1)


def _build_domain_table(results: _ResultsByRow, note: str) -> Table:
    rows = []
    domains: list[str] = []
    for variant, seed_results in results.items():
        means, _ = compute_mean_and_std([result.scores["domain"] for result in seed_results])
        domains = list(means)
        if domains:
            rows.append([variant, *means.values()])
    return Table("Macro F1 by domain, on test", ["", *domains], rows, note, digits=1)
