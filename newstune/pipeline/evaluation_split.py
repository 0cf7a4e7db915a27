"""Selection of evaluation documents that were not used to train or select the model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint
from newstune.corpus.splits import normalize_split_name


class HasTrainingFingerprints(Protocol):
    """A model's fingerprints of its training documents, and of all documents that it used."""

    @property
    def training_fingerprints(self) -> frozenset[str]: ...

    @property
    def used_fingerprints(self) -> frozenset[str]: ...


@dataclass(frozen=True)
class EvaluationDocuments:
    """The documents to evaluate a model on.

    Attributes:
        documents: The selected documents.
        location: The corpus and splits, for messages.
        leaked_ids: The held-out documents whose text was also used to train or select the model.
    """

    documents: list[Document]
    location: str
    leaked_ids: list[str] = field(default_factory=list)


def select_evaluation_documents(
    corpus: Corpus,
    split: str | None,
    model: HasTrainingFingerprints,
    is_training_corpus: bool,
    tuned_on: Collection[str] = (),
) -> EvaluationDocuments:
    """Select the documents to evaluate `model` on.

    Args:
        corpus: The corpus to select from.
        split: The split to use. By default, the test splits, or all of a corpus that has none.
        model: The model, with the fingerprints of the documents that it used.
        is_training_corpus: Whether `corpus` is the one that the model records as its corpus.
        tuned_on: The splits of that corpus on which the ILP weights were tuned.

    Raises:
        InputError: No held-out documents remain.
    """
    split_role = normalize_split_name(split) if split else None
    if split and split_role in ("train", "dev"):  # explicitly requested, so not filtered
        documents = corpus.with_splits().split(split)
        leaked_ids = []
        if split_role == "dev":
            leaked_ids = _find_ids(documents, model.training_fingerprints)
        return EvaluationDocuments(documents, f"{corpus.name}, {split}", leaked_ids)

    # The training corpus, or a copy of it, gets the splits that the model's search generated.
    is_copy = _contains_most_training_documents(corpus, model)
    generates_splits = not corpus.test_splits and bool(split or is_training_corpus or is_copy)
    split_corpus = corpus.with_splits() if generates_splits else corpus
    excluded_splits = tuned_on if is_training_corpus or is_copy else ()
    split_names = [split] if split else _select_test_splits(split_corpus, excluded_splits)
    whole_corpus = EvaluationDocuments(list(corpus), corpus.name)
    if not split_names:
        return _exclude_used_documents(whole_corpus, model.used_fingerprints)

    documents = [document for name in split_names for document in split_corpus.split(name)]
    selection = EvaluationDocuments(documents, ", ".join([corpus.name, *split_names]))
    train_dev_fingerprints = _get_train_dev_fingerprints(split_corpus)
    # Test documents that duplicate train or dev documents are scored, as in the search.
    excluded_fingerprints = model.used_fingerprints - train_dev_fingerprints
    if generates_splits and _find_ids(documents, excluded_fingerprints):
        # These are not the splits that the model was trained with.
        if is_training_corpus:
            raise _create_not_held_out_error(selection, excluded_fingerprints)
        if not split:
            return _exclude_used_documents(whole_corpus, model.used_fingerprints)
    selection = _exclude_used_documents(selection, excluded_fingerprints)
    # A pipeline's weights were tuned on documents that its models do not record.
    fitted_fingerprints = model.used_fingerprints
    if is_training_corpus or is_copy:
        fitted_fingerprints |= train_dev_fingerprints
    return replace(selection, leaked_ids=_find_ids(selection.documents, fitted_fingerprints))


def _find_ids(documents: Sequence[Document], fingerprints: Collection[str]) -> list[str]:
    return [document.id for document in documents if compute_fingerprint(document) in fingerprints]


def _contains_most_training_documents(corpus: Corpus, model: HasTrainingFingerprints) -> bool:
    shared_count = sum(
        compute_fingerprint(document) in model.training_fingerprints for document in corpus
    )
    return shared_count > len(model.training_fingerprints) / 2


def _select_test_splits(corpus: Corpus, tuned_on: Collection[str]) -> list[str]:
    names = [name for name in corpus.test_splits if name not in tuned_on]
    if corpus.test_splits and not names:
        raise InputError(
            f"{corpus.name}: every test split was used to tune the weights. "
            "Select one with --split."
        )
    if len(names) > 1:
        log_notice(f"Scored {' and '.join(names)} together. Use --split to score only one.")
    return names


def _get_train_dev_fingerprints(corpus: Corpus) -> set[str]:
    documents = [
        document
        for document in corpus
        if normalize_split_name(document.split or "") in ("train", "dev")
    ]
    return set(map(compute_fingerprint, documents))


def _filter_unused(
    documents: Sequence[Document], used_fingerprints: Collection[str]
) -> list[Document]:
    return [
        document for document in documents if compute_fingerprint(document) not in used_fingerprints
    ]


def _exclude_used_documents(
    selection: EvaluationDocuments, used_fingerprints: Collection[str]
) -> EvaluationDocuments:
    unused = _filter_unused(selection.documents, used_fingerprints)
    if not unused:
        raise _create_not_held_out_error(selection, used_fingerprints)
    if len(unused) < len(selection.documents):
        excluded_count = len(selection.documents) - len(unused)
        log_notice(
            f"Left out {excluded_count} documents that were used to train or select the model"
        )
    return EvaluationDocuments(unused, selection.location)


def _create_not_held_out_error(
    selection: EvaluationDocuments, used_fingerprints: Collection[str]
) -> InputError:
    total_count = len(selection.documents)
    used_count = total_count - len(_filter_unused(selection.documents, used_fingerprints))
    return InputError(
        f"{selection.location}: the model was trained or selected on {used_count} of these "
        f"{total_count} documents, so they are not held out. See its search's summary.json for "
        "held-out scores, or pass new documents with --corpus."
    )
