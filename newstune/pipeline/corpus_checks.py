"""Checks of a corpus's splits before training.

A check raises `InputError` if a split cannot train or rank a model. Otherwise it returns warnings,
which every output that shows a score on that corpus repeats.
"""

from collections.abc import Iterable, Sequence

from newstune.core.chains import has_coreference
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint
from newstune.corpus.label_validation import collect_labels
from newstune.corpus.splits import normalize_split_name
from newstune.models.config import ModelConfig
from newstune.models.events.config import PairConfig
from newstune.models.profiler.config import ProfilerConfig

_MAX_LISTED_NAMES = 10


def check_model_corpus(config: ModelConfig, corpus: Corpus) -> list[str]:
    """Check the corpus of a profiler, pair model or trigger detector, and return its warnings."""
    if isinstance(config, ProfilerConfig) and config.task == "speech":
        warnings = _check_speech_labels(corpus)
    elif isinstance(config, ProfilerConfig):
        warnings = _check_sentence_labels(corpus, config.classes)
    elif isinstance(config, PairConfig):
        warnings = _check_relations(corpus)
    else:
        warnings = _check_mentions(corpus)
    return describe_split_leakage(corpus) + warnings


def check_pipeline_corpus(corpus: Corpus, tuning_parts: Sequence[Sequence[str]] = ()) -> list[str]:
    """Check the corpus of a pipeline, and return its warnings.

    Args:
        corpus: A corpus with splits.
        tuning_parts: The names of the splits that are pooled in each part of the objective.
    """
    _require_coreference(corpus.documents, corpus.name)
    for splits in [["train"], *tuning_parts]:
        documents = [document for split in splits for document in corpus.split(split)]
        _require_coreference(documents, f"{corpus.name}, {'+'.join(splits)}")
    warnings = describe_split_leakage(corpus)
    for split in corpus.splits:
        warnings += describe_missing_coreference(corpus.split(split), split)
    return warnings


def describe_split_leakage(corpus: Corpus) -> list[str]:
    """Return a warning for each test split with texts of train or dev, and for dev with train's."""
    split_roles: dict[str, set[str]] = {}  # by fingerprint
    fingerprints = {}  # by document id
    for document in corpus:
        fingerprint = compute_fingerprint(document)
        fingerprints[document.id] = fingerprint
        split_roles.setdefault(fingerprint, set()).add(normalize_split_name(document.split or ""))

    warnings = []
    for split in corpus.splits:
        sources = {"train": [], "dev": ["train"]}.get(normalize_split_name(split), ["train", "dev"])
        leaked_ids = [
            document.id
            for document in corpus.split(split)
            if not split_roles[fingerprints[document.id]].isdisjoint(sources)
        ]
        warnings += describe_leakage(leaked_ids, split, " or ".join(sources))
    return warnings


def describe_leakage(leaked_ids: Sequence[str], scored_split: str, source_split: str) -> list[str]:
    """Return a warning if there are `leaked_ids`: scored documents with a text of the source."""
    if not leaked_ids:
        return []
    subject = "1 document" if len(leaked_ids) == 1 else f"{len(leaked_ids):,} documents"
    return [
        f"Data leakage: the same text is in several splits. {source_split.capitalize()} has the "
        f"text of {subject} of {scored_split} ({_format_names(leaked_ids)}), so those scores may "
        "be too high."
    ]


def describe_missing_coreference(documents: Iterable[Document], scored_split: str) -> list[str]:
    """Return a warning if the documents of `scored_split` have no coreferent gold mentions."""
    if _has_coreference(documents):
        return []
    return [
        f"No two mentions corefer in {scored_split}, so its scores do not measure missed links."
    ]


def _format_names(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{listed} and {omitted_count:,} more" if omitted_count > 0 else listed


def _get_fitted_parts(corpus: Corpus) -> dict[str, Sequence[Document]]:
    """Return the whole corpus and the splits that a model is fitted to, by their location."""
    parts: dict[str, Sequence[Document]] = {corpus.name: corpus.documents}
    for split in corpus.splits:
        if normalize_split_name(split) in ("train", "dev"):
            parts[f"{corpus.name}, {split}"] = corpus.split(split)
    return parts


def _has_coreference(documents: Iterable[Document]) -> bool:
    return any(
        has_coreference([mention.chain for mention in document.mentions or ()])
        for document in documents
    )


def _require_coreference(documents: Sequence[Document], location: str) -> None:
    _require_mentions(documents, location)
    if not _has_coreference(documents):
        raise InputError(
            f"{location}: no two mentions corefer, but training and tuning need a chain of two or "
            "more mentions in one document. Give the mentions of one event the same `chain`."
        )


def _require_mentions(documents: Sequence[Document], location: str) -> None:
    if not any(document.mentions for document in documents):
        raise InputError(f"{location}: no document has event mentions. Annotate its `mentions`.")


def _check_mentions(corpus: Corpus) -> list[str]:
    for location, documents in _get_fitted_parts(corpus).items():
        _require_mentions(documents, location)
    return []


def _check_relations(corpus: Corpus) -> list[str]:
    """Check a pair model's corpus. Subevent links alone suffice for training and ranking."""
    has_subevents = True
    for location, documents in _get_fitted_parts(corpus).items():
        has_subevents &= any(document.subevents for document in documents)
        if not has_subevents:
            _require_coreference(documents, location)
    if not _has_coreference(corpus):
        return ["No two mentions corefer, so only subevents are learnt and blanc_fc is at most 50."]
    warnings = []
    for split in corpus.splits:
        warnings += describe_missing_coreference(corpus.split(split), split)
    return warnings


def _check_speech_labels(corpus: Corpus) -> list[str]:
    for location, documents in _get_fitted_parts(corpus).items():
        values = {sentence.speech for document in documents for sentence in document.sentences}
        values.discard(None)
        if len(values) == 1:
            raise InputError(
                f"{location}: every labelled sentence has speech={str(*values).lower()}, but the "
                "task `speech` needs both values. Add sentences with the other value."
            )
    return []


def _check_sentence_labels(corpus: Corpus, classes: Sequence[str]) -> list[str]:
    warnings = []
    for split in corpus.splits:
        present_labels = set(collect_labels(corpus.split(split)))
        missing_labels = [label for label in classes if label not in present_labels]
        if normalize_split_name(split) == "train" and len(present_labels) == 1:
            raise InputError(
                f"{corpus.name}, {split}: every labelled sentence has the label "
                f"{present_labels.pop()!r}, but a profiler needs two or more labels. "
                "Add sentences with another label."
            )
        if not missing_labels:
            continue
        noun = "label" if len(missing_labels) == 1 else "labels"
        message_prefix = f"No sentence of {split} has the {noun} {_format_names(missing_labels)}"
        if normalize_split_name(split) == "train":
            warnings.append(f"{message_prefix}, which a model therefore cannot learn.")
            continue
        max_score = 100 * (1 - len(missing_labels) / len(classes))
        warnings.append(
            f"{message_prefix}. A missing label counts as F1 0 for every model, so macro F1 on "
            f"{split} is at most {max_score:.1f} and does not measure that label."
        )
    return warnings
