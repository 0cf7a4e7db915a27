"""The commands `newstune train`, `distill`, `evaluate`, `predict` and `benchmark`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import newstune
from newstune.cli.parameters import JsonFlag, OverridesFlag, print_tables
from newstune.core.errors import InputError
from newstune.core.progress import Progress, log_notice
from newstune.core.tables import Table


def train(
    config: str,
    /,
    *,
    out: Path = Path("model"),
    corpus: str | None = None,
    seed: int | None = None,
    changes: OverridesFlag = None,
) -> None:
    """Train a model from an exported config, and print its directory.

    Args:
        config: A best.yaml file, a search directory, the name of a preset, or runs:/ID/best.yaml.
        out: The directory to save the model in.
        corpus: The corpus to train on. By default the searched corpus, which must be unchanged;
            name it here to accept a changed one.
        seed: The random seed, in place of the config's seeds.
    """
    from newstune.core.config import parse_overrides

    print(newstune.train(config, out, corpus=corpus, seed=seed, changes=parse_overrides(changes)))


def distill(
    model: str,
    /,
    *unlabelled: str,
    out: Path = Path("distilled"),
    encoder: str | None = None,
    corpus: str | None = None,
    seed: int = 0,
    changes: OverridesFlag = None,
) -> None:
    """Distill an ensemble into one single-encoder profiler, and print its directory.

    Args:
        model: The teacher: an ensemble's directory, its search directory, or runs:/ID/ensemble.
        unlabelled: Additional training articles, in files or directories as for predict.
        out: The directory to save the student in.
        encoder: The student's encoder. By default the one with the largest weight in the ensemble.
        corpus: The labelled corpus. By default the one that the ensemble was trained on.
        seed: The random seed of the training.
    """
    from newstune.core.config import parse_overrides

    result = newstune.distill(
        model,
        out,
        unlabelled=unlabelled,
        encoder=encoder,
        corpus=corpus,
        seed=seed,
        changes=parse_overrides(changes),
    )
    metric = next(iter(result.student))
    log_notice(
        f"Validation {metric} (used to select both models' epochs): {result.student[metric]:.1f}, "
        f"against the teacher's {result.teacher[metric]:.1f}"
    )
    print(result.folder)


def evaluate(
    model: str,
    /,
    *,
    corpus: str | None = None,
    split: str | None = None,
    mentions: Literal["gold", "predicted"] | None = None,
    match: Literal["span", "type"] | None = None,
    types: Literal["all", "kbp-2016"] | None = None,
    errors: Path | None = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on a corpus, and print its metrics in percent.

    Args:
        model: A model directory, a search directory, or runs:/ID/model.
        corpus: The corpus to score on. By default the one that the model was trained on.
        split: The split to score on. By default the test splits.
        mentions: The mentions that a pipeline resolves. By default as in its search.
        match: Match mentions by span, or by span and event type. By default as in the search.
        types: The event types to score. By default as in the search, or else kbp-2016 on the LDC's
            KBP packages and all on other corpora.
        errors: Write an error analysis to this HTML file. The default split is then the validation
            split.
    """
    scores = newstune.evaluate(
        model, corpus, split, mentions=mentions, match=match, types=types, errors=errors
    )
    table = Table("", ["metric", "percent"], list(scores.items()), "\n".join(scores.warnings))
    content = {**scores, "warnings": scores.warnings} if scores.warnings else scores
    print(json.dumps(content, indent=2) if as_json else table)


def predict(
    model: str,
    /,
    *files: str,
    format: Literal["json", "tbf", "html"] = "json",
    no_headline: bool = False,
    ray: bool = False,
) -> None:
    """Annotate articles, and print them to standard output.

    An invalid article is reported on standard error. The others are still printed, and the exit
    status is 2.

    Args:
        model: A model directory, a search directory, or runs:/ID/model.
        files: Text, JSON or CSV files, or directories of them. By default standard input.
        format: The output format: JSON Lines, TBF or an HTML page.
        no_headline: Do not treat the first line of a text as its headline.
        ray: Distribute the articles over the workers of the Ray cluster.
    """
    from newstune.api import article_html
    from newstune.corpus.formats import jsonl, tbf

    predictor = newstune.load(model)
    if format == "tbf" and predictor.kind == "profiler":
        raise InputError(
            "--format tbf holds only mentions, and a profiler predicts none. Use json or html."
        )
    failure_count = 0

    def iter_documents() -> Iterator[newstune.Document]:
        nonlocal failure_count
        with Progress("Articles", None) as progress:
            results = predictor.predict_files(files or ["-"], headline=not no_headline, ray=ray)
            for result in results:
                if isinstance(result, InputError):
                    failure_count += 1
                    log_notice(f"newstune: {result}")
                else:
                    yield result
                progress.advance()

    render = {
        "json": jsonl.render_documents,
        "tbf": tbf.render_documents,
        "html": article_html.render_html,
    }[format]
    sys.stdout.buffer.writelines(chunk.encode() for chunk in render(iter_documents()))
    if failure_count:
        sys.exit(2)


def benchmark(*, as_json: JsonFlag = False) -> None:
    """Check the numerical results and measure the speed of this machine.

    It uses the first GPU, or else the CPU, and takes several minutes. The exit status is 1 if a
    check fails, or if the machine has an NVIDIA GPU that torch cannot use.
    """
    report = newstune.benchmark()
    if as_json:
        print(json.dumps(report.dump(), indent=2))
    else:
        print_tables(report.tables())
    if not report.passed:
        sys.exit(1)
