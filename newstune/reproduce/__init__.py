"""Reproduction of the papers' tables, next to their published results.

Each function returns `Table`s, which print as text and have `markdown()` and `latex()` methods.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, cast

from newstune.api.search import OptionalPath, Overrides, search_weights
from newstune.core.tables import Table
from newstune.corpus.loader import CorpusLike, get_corpus_reference
from newstune.reproduce.coreference_tables import build_coreference_tables
from newstune.search.settings.base import build_default_directory
from newstune.search.settings.weight_search import DEFAULT_CORPUS
from newstune.search.weight_search.summary import WeightSummary

__all__ = ["analysis", "coreference", "profiler", "subevents"]


def profiler(
    *,
    corpus: CorpusLike | None = None,
    out: OptionalPath = None,
    seeds: int = 10,
    variants: Sequence[str] | None = None,
    encoder: str | None = None,
    changes: Overrides = None,
) -> Sequence[Table]:
    """Reproduce tables 2 to 6 of Choubey et al. (2020) by training each profiler variant.

    Args:
        corpus: A corpus name or path, a loaded corpus, or a list of documents. By default
            NewsDiscourse.
        out: The output directory. If it holds unfinished work, that is resumed. By default a
            directory under `runs/`.
        seeds: The number of seeds for each variant.
        variants: The variants to train. By default all of the paper's.
        encoder: A transformers encoder, by name or directory.
        changes: Overrides of every variant's config, such as `{"width": 128}`. The keys `cpus` and
            `gpus` set the resources of each training run.

    Returns:
        The paper's tables and the macro F1 by domain, except for those that have no rows.

    Raises:
        InputError: If a variant is not in the paper, an override is invalid, or the corpus has no
            content types.
    """
    from newstune.reproduce.profiler_tables import reproduce_profiler
    from newstune.reproduce.runner import ReproductionRequest

    corpus_reference = "newsdiscourse" if corpus is None else get_corpus_reference(corpus)
    request = ReproductionRequest.from_arguments(
        "tables-profiler", corpus_reference, out, encoder, changes
    )
    return reproduce_profiler(request, seeds, variants)


def subevents(
    *,
    corpus: CorpusLike | None = None,
    out: OptionalPath = None,
    encoder: str | None = None,
    changes: Overrides = None,
) -> Sequence[Table]:
    """Reproduce tables 2 and 3 of Araki et al. (2014) by five-fold cross-validation.

    It needs the `linguistic` extra.

    Args:
        corpus: A corpus name or path, a loaded corpus, or a list of documents. By default HiEve.
        out: The output directory. If it holds unfinished work, that is resumed. By default a
            directory under `runs/`.
        encoder: A transformers encoder, by name or directory.
        changes: Overrides of the paper's config, such as `{"verbocean": FILE}`. The keys `cpus` and
            `gpus` set the resources of each training run.

    Returns:
        The paper's two tables, a feature ablation, and a comparison of decoding methods.

    Raises:
        InputError: If an override is invalid, the extra is not installed, or the corpus has no
            subevent links or fewer than five document groups.
    """
    from newstune.reproduce.runner import ReproductionRequest
    from newstune.reproduce.subevent_tables import reproduce_subevents

    corpus_reference = "hieve" if corpus is None else get_corpus_reference(corpus)
    return reproduce_subevents(
        ReproductionRequest.from_arguments(
            "tables-subevents", corpus_reference, out, encoder, changes
        )
    )


def coreference(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    mentions: str = "predicted",
    **options: Any,
) -> Sequence[Table]:
    """Reproduce table 10 of Choubey et al. (2020) with a weight search.

    Args:
        config: A YAML file of weight search settings, or the name of a preset. Without one,
            `tune_on` defaults to `dev`.
        out: The output directory. If it holds unfinished work, that is resumed. By default a
            directory under `runs/`.
        changes: Overrides of any setting, by dotted key.
        parent_run: The id of an MLflow run to nest the search under.
        mentions: The mentions to resolve: `gold`, `predicted`, or the path of a TBF file.
        **options: Any other option of `search_weights`.

    Returns:
        Table 10 for each held-out split and each KBP year, then the search's tables by mention
        matching, if it has any.

    Raises:
        InputError: If the settings or the corpus are invalid.
        TypeError: If a keyword is not an option of `search_weights`.
    """
    if not config and not options.get("tune_on"):
        options["tune_on"] = "dev"
    if not out:
        corpus = get_corpus_reference(cast(CorpusLike, options.get("corpus") or DEFAULT_CORPUS))
        out = build_default_directory(f"table-10-{Path(mentions).stem}", corpus)
    result = search_weights(
        config, out=out, changes=changes, parent_run=parent_run, mentions=mentions, **options
    )
    return build_coreference_tables(WeightSummary.parse_known_fields(result.summary, result.folder))


def analysis(
    *,
    corpus: CorpusLike | None = None,
    split: str | None = None,
    model: OptionalPath = None,
    mentions: Literal["gold", "predicted"] = "gold",
) -> Sequence[Table]:
    """Reproduce tables 7 to 9 of Choubey et al. (2020): chains across content types.

    Args:
        corpus: Any corpus with coreference chains. By default ECB+/CEO.
        split: The only split to count. By default the whole corpus is counted.
        model: A profiler or pipeline that predicts the content types. By default they come from the
            corpus, or else from a default profiler trained on NewsDiscourse.
        mentions: Whether to count the `gold` mentions and chains, or those `predicted` by `model`,
            which must then be a pipeline.

    Returns:
        The three tables.

    Raises:
        InputError: If the corpus has no gold mentions to count, or `mentions` is `predicted` and
            `model` is not a pipeline.
    """
    from newstune.reproduce.analysis_tables import reproduce_analysis

    return reproduce_analysis(DEFAULT_CORPUS if corpus is None else corpus, split, model, mentions)
