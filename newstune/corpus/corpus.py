"""The `Corpus`: a named collection of documents, with its splits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from pydantic import JsonValue

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.core.registry import PluginRequirements
from newstune.corpus.document_groups import assign_groups, compute_fingerprint
from newstune.corpus.formats import jsonl
from newstune.corpus.splits import make_splits, normalize_split_name
from newstune.corpus.statistics import CorpusStatistics, compute_counts, count_labels

KBP_SOURCE = "kbp"
"""The `source` of a document from the LDC's packages."""

FORUM_DOMAIN = "forum"
"""The `domain` of an LDC document that is a discussion forum post."""

_TUNING_SPLITS = ("train", "dev")


@dataclass(frozen=True)
class Corpus:
    """A collection of documents with distinct ids. It supports iteration and `len`.

    Attributes:
        name: The public name or absolute path from which the corpus can be loaded again.
        documents: The documents of all splits.
        notes: Messages about the data that was ignored or repaired while reading.
        plugins: The plugin readers that read its files.
    """

    name: str
    documents: tuple[Document, ...] = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    plugins: PluginRequirements = field(default_factory=dict, repr=False, compare=False)

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents)

    def __len__(self) -> int:
        return len(self.documents)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hash of all text, labels and splits, independent of the file format."""
        lines = "".join(jsonl.render_documents(self.documents))
        return hashlib.sha256(lines.encode()).hexdigest()

    @property
    def splits(self) -> list[str]:
        """The names of the splits: train, dev, then the others."""
        names = self._index_split_names()
        tuning_splits = [names.pop(split) for split in _TUNING_SPLITS if split in names]
        other_splits = [names[split] for split in sorted(names)]
        return tuning_splits + other_splits

    @property
    def test_splits(self) -> list[str]:
        """The splits that are used neither for training nor, by default, for model selection."""
        return [name for name in self.splits if normalize_split_name(name) not in _TUNING_SPLITS]

    def _index_split_names(self) -> dict[str, str]:
        return {
            normalize_split_name(document.split): document.split
            for document in self
            if document.split
        }

    def _has_split(self, name: str) -> bool:
        return normalize_split_name(name) in self._index_split_names()

    def resolve_split_name(self, name: str) -> str:
        """Return this corpus's spelling of a split name, such as `validation` for `dev`."""
        if not self._has_split(name):
            available_names = ", ".join(self.splits) or "none"
            raise InputError(f"{self.name} has no split {name!r}. Its splits: {available_names}")
        return self._index_split_names()[normalize_split_name(name)]

    def split(self, name: str) -> list[Document]:
        """Return the documents of a split.

        Args:
            name: The name of the split. Synonyms such as `dev` and `validation` are equivalent.

        Raises:
            InputError: If the corpus has no such split.
        """
        canonical_name = normalize_split_name(self.resolve_split_name(name))
        return [
            document
            for document in self
            if document.split and normalize_split_name(document.split) == canonical_name
        ]

    def with_splits(self) -> Self:
        """Return the corpus with any missing dev or test split drawn from the training documents.

        The draw is seeded and keeps groups together. Every search and command gets its splits from
        this method.

        Raises:
            InputError: If no training documents would remain.
        """
        missing_splits = []
        if not self._has_split("dev"):
            missing_splits.append("dev")
        if not self.test_splits:
            missing_splits.append("test")
        training_documents = [
            document
            for document in self
            if normalize_split_name(document.split or "train") == "train"
        ]
        if not missing_splits and all(document.split for document in training_documents):
            return self

        split_by_id = self._assign_missing_splits(training_documents, missing_splits)
        split_sizes = Counter(split_by_id.values())
        size_summary = ", ".join(
            f"{name} {split_sizes[name]}" for name in ["train", *missing_splits]
        )
        log_notice(f"Made the missing splits of {self.name} (seed 0). Documents: {size_summary}")
        documents = []
        for document in self:
            if document.id in split_by_id:
                document = replace(document, split=split_by_id[document.id])
            documents.append(document)
        return replace(self, documents=tuple(documents))

    def _assign_missing_splits(
        self, training_documents: Sequence[Document], missing_splits: Sequence[str]
    ) -> dict[str, str]:
        """Return the new split of each training document, keyed by document id."""
        # Rich ERE's forum posts stay in train, because held-out splits must represent news.
        news_documents = [
            document for document in training_documents if not _is_forum_post(document)
        ]
        news_groups = assign_groups(news_documents)
        if len(set(news_groups)) <= len(missing_splits):
            missing_names = " and ".join(missing_splits) or "train"
            raise InputError(
                f"{self.name}: too few training documents to make {missing_names} from. "
                f"Expected at least {len(missing_splits) + 1} distinct documents or groups, "
                f"got {len(set(news_groups))}."
            )
        split_by_id = {document.id: "train" for document in training_documents}
        news_splits = make_splits(news_groups, missing_splits)
        for document, split in zip(news_documents, news_splits, strict=True):
            split_by_id[document.id] = split
        return split_by_id

    def get_or_create_split(self, name: str) -> list[Document]:
        """Return a split as the files define it or, if they do not, as `with_splits` creates it."""
        corpus = self if self._has_split(name) else self.with_splits()
        return corpus.split(name)

    def find_split_overlaps(self) -> list[list[str]]:
        """Return the document ids of each text that occurs in more than one split."""
        documents_by_fingerprint = defaultdict(list)
        for document in self:
            documents_by_fingerprint[compute_fingerprint(document)].append(document)
        overlaps = []
        for duplicates in documents_by_fingerprint.values():
            if len({document.split for document in duplicates}) > 1:
                overlaps.append([document.id for document in duplicates])
        return overlaps

    def compute_statistics(self) -> CorpusStatistics:
        """Count documents, sentences (without headlines), labels, mentions and links."""
        return CorpusStatistics(
            total=compute_counts(self),
            content_types=count_labels(self),
            splits={name: compute_counts(self.split(name)) for name in self.splits},
            overlaps=self.find_split_overlaps(),
            notes=list(self.notes),
            hash=self.digest,
        )

    def stats(self) -> dict[str, JsonValue]:
        """Return the statistics as the dictionary that `newstune data stats --json` prints."""
        return self.compute_statistics().to_dict()


def _is_forum_post(document: Document) -> bool:
    return document.source == KBP_SOURCE and document.domain == FORUM_DOMAIN
