"""The `score` function, which scores predicted coreference chains against gold chains."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import get_args

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.chains import renumber_chains
from newstune.core.document import Document, Mention
from newstune.core.errors import InputError, format_suggestion
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_builder import Annotation
from newstune.corpus.event_types import TypeSet, filter_mentions_by_type, get_evaluated_types
from newstune.corpus.loader import CorpusLike, load_corpus
from newstune.corpus.scorer_files import extract_annotation, is_scorer_file, load_annotations
from newstune.metrics.coreference import (
    COUNT_VECTOR_SIZE,
    GoldChains,
    build_match_report,
    build_score_report,
)
from newstune.metrics.matching import MatchRule, match_mentions, remove_singletons

MentionsByDocument = dict[str, Sequence[Mention]]
"""The mentions of a key or a response, by document id."""


def score(
    key: CorpusLike,
    response: CorpusLike,
    *,
    match: MatchRule = "span",
    singletons: bool = True,
    types: TypeSet | None = None,
    split: str | None = None,
) -> dict[str, float]:
    """Score the coreference chains of a response against those of a key.

    Counts are pooled over the key's documents. If the response lacks a document, all of its
    mentions count as missed.

    Args:
        key: The gold chains: a CoNLL file, a TBF file or a corpus.
        response: The predicted chains, in one of the same forms.
        match: Whether mentions match by `span`, or by span and event `type`.
        singletons: Whether to keep the singletons. If false, they are removed from both sides.
        types: The event types to score. `kbp-2016` removes all other types from both sides. By
            default it applies if the key is the LDC's KBP packages, and otherwise `all` does.
        split: The split to score, if the key is a corpus. By default the splits that the response
            covers.

    Returns:
        The F1 scores `muc`, `b3`, `ceaf_e`, `blanc` and `avg` in percent, with precision and recall
        under keys such as `muc_precision`. If both sides have event types, keys such as
        `span_matched_avg` and `type_matched_avg` give the scores for either `match`.

    Raises:
        InputError: If a file or option is invalid, the key has no mentions to score, or the two
            sides share no document id or have incompatible offsets.
    """
    _check_choice("match", match, get_args(MatchRule))
    _check_choice("types", types or "all", get_args(TypeSet))
    response_annotations = load_annotations(response)
    if not is_scorer_file(key):
        corpus = load_corpus(key, ANY_LABELS)
        types = types or get_evaluated_types(corpus)
        documents = _select_key_documents(corpus, split, response_annotations)
        key_annotations = {document.id: extract_annotation(document) for document in documents}
    elif split:
        raise InputError(f"--split {split}: {key} is not a corpus, so it has no splits")
    else:
        key_annotations = load_annotations(key)
    _check_comparable(key_annotations, response_annotations)
    if not any(annotation.mentions for annotation in key_annotations.values()):
        raise InputError(
            "The key has no mentions, so recall is undefined. Give the annotated file first, and "
            "check that a CoNLL file has its chains in the last column."
        )

    document_ids = list(key_annotations)
    scored_types = types or "all"
    key_mentions = _select_scored_mentions(
        key_annotations, document_ids, "key", scored_types, singletons
    )
    if not any(key_mentions.values()):
        raise InputError("The key has only singletons, so without them it has no mentions to score")
    response_mentions = _select_scored_mentions(
        response_annotations, document_ids, "response", scored_types, singletons
    )
    if (
        types is None
        and _has_only_kbp_2016_types(key_mentions)
        and not _has_only_kbp_2016_types(response_mentions)
    ):
        log_notice(
            "The response has types that KBP 2016 and 2017 do not score: see --types kbp-2016"
        )
    return _compute_scores(key_mentions, response_mentions, match)


def _compute_scores(
    key: MentionsByDocument, response: MentionsByDocument, match: MatchRule
) -> dict[str, float]:
    counts: dict[MatchRule, Floats] = {"span": _compute_pooled_counts(key, response, "span")}
    if _has_event_types(key) and _has_event_types(response):
        counts["type"] = _compute_pooled_counts(key, response, "type")
    elif match == "type":
        raise InputError("--match type: the key or the response has no event types")
    if any(response.values()) and not build_score_report(counts["span"])["mention_f1"]:
        log_notice(
            "No span of the response matches a span of the key. "
            "Check that their offsets refer to the same text."
        )
    return build_match_report(counts, match)


def _compute_pooled_counts(
    key: MentionsByDocument, response: MentionsByDocument, match: MatchRule
) -> Floats:
    total_counts = np.zeros(COUNT_VECTOR_SIZE)
    for document_id, gold_mentions in key.items():
        gold, missed = match_mentions(gold_mentions, response[document_id], match)
        chains = renumber_chains(mention.chain for mention in response[document_id])
        total_counts += GoldChains(gold, missed).compute_counts(chains)
    return total_counts


def _check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}: {format_suggestion(str(value), choices)}")


def _select_key_documents(
    corpus: Corpus, split: str | None, response_ids: Collection[str]
) -> list[Document]:
    """Return the documents of `split`, or of the splits with over half the best coverage."""
    if split:
        return corpus.get_or_create_split(str(split))
    coverage_by_split = {
        name: _compute_coverage(corpus.split(name), response_ids) for name in corpus.splits
    }
    threshold = max(coverage_by_split.values(), default=0) / 2
    covered_splits = [name for name, coverage in coverage_by_split.items() if coverage > threshold]
    if not covered_splits or len(covered_splits) == len(coverage_by_split):
        return list(corpus.documents)
    log_notice(
        f"Scored the key's splits that the response covers, pooled: {', '.join(covered_splits)}"
    )
    return list(chain.from_iterable(map(corpus.split, covered_splits)))


def _compute_coverage(documents: Sequence[Document], response_ids: Collection[str]) -> float:
    """Return the fraction of `documents` that the response contains."""
    covered_documents = [document for document in documents if document.id in response_ids]
    return len(covered_documents) / len(documents)


def _check_comparable(key: Mapping[str, Annotation], response: Mapping[str, Annotation]) -> None:
    if response and _has_token_offsets(key) != _has_token_offsets(response):
        raise InputError(
            "CoNLL counts tokens and the other formats count characters, so they are not "
            "comparable. Convert both to CoNLL with `newstune data convert`."
        )
    if key.keys().isdisjoint(response):
        key_id = next(iter(key), "")
        response_id = next(iter(response), "")
        raise InputError(
            f"The key and the response share no document id: {key_id!r} against {response_id!r}"
        )
    missing_ids = key.keys() - response.keys()
    if missing_ids:
        log_notice(
            f"The response lacks {len(missing_ids)} of the key's documents, which count as missed"
        )
    extra_ids = response.keys() - key.keys()
    if extra_ids:
        log_notice(
            f"The key lacks {len(extra_ids)} of the response's documents; those are not scored"
        )
    for document_id, annotation in key.items():
        if document_id in response and response[document_id].token_count != annotation.token_count:
            raise InputError(
                f"Document {document_id} has {annotation.token_count} tokens in the key, but "
                f"{response[document_id].token_count} in the response, so their spans are not "
                "comparable"
            )


def _has_token_offsets(annotations: Mapping[str, Annotation]) -> bool:
    return any(annotation.token_count is not None for annotation in annotations.values())


def _select_scored_mentions(
    annotations: Mapping[str, Annotation],
    document_ids: Collection[str],
    side_name: str,
    types: TypeSet,
    keeps_singletons: bool,
) -> MentionsByDocument:
    """Return the mentions to score in each of the key's `document_ids`."""
    scored_mentions: MentionsByDocument = {}
    total_count = 0
    retained_count = 0
    for document_id in document_ids:
        mentions = annotations[document_id].mentions if document_id in annotations else ()
        retained_mentions = filter_mentions_by_type(mentions, types)
        scored_mentions[document_id] = (
            retained_mentions if keeps_singletons else remove_singletons(retained_mentions)
        )
        total_count += len(mentions)
        retained_count += len(retained_mentions)
    if total_count and not retained_count:
        raise InputError(f"No mention of the {side_name} has a type of {types}. Try --types all.")
    if retained_count < total_count:
        dropped_count = total_count - retained_count
        log_notice(
            f"Left out {dropped_count} mentions of the {side_name}, "
            f"whose types {types} does not score"
        )
    return scored_mentions


def _flatten_mentions(mentions_by_document: MentionsByDocument) -> tuple[Mention, ...]:
    return tuple(chain.from_iterable(mentions_by_document.values()))


def _has_event_types(mentions_by_document: MentionsByDocument) -> bool:
    return any(mention.event_type for mention in _flatten_mentions(mentions_by_document))


def _has_only_kbp_2016_types(mentions_by_document: MentionsByDocument) -> bool:
    mentions = _flatten_mentions(mentions_by_document)
    return (
        _has_event_types(mentions_by_document)
        and filter_mentions_by_type(mentions, "kbp-2016") == mentions
    )
