"""Corpus statistics, as `newstune data stats` prints them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, fields

from pydantic import JsonValue

from newstune.core.content_types import CONTENT_TYPES
from newstune.core.document import Document
from newstune.core.tables import Table
from newstune.corpus.label_validation import collect_labels


@dataclass
class CorpusCounts:
    """The counts of a corpus or split. The field names are the output's columns and JSON keys.

    Attributes:
        documents: The number of documents.
        sentences: The number of sentences, excluding headlines.
        speech: The number of sentences that are marked as speech.
        mentions: The number of event mentions.
        chains: The number of chains with two or more mentions.
        singletons: The number of chains with one mention.
        subevents: The number of subevent links.
    """

    documents: int = 0
    sentences: int = 0
    speech: int = 0
    mentions: int = 0
    chains: int = 0
    singletons: int = 0
    subevents: int = 0


@dataclass(frozen=True)
class CorpusStatistics:
    """The statistics of a corpus. The field names are the output's JSON keys.

    Attributes:
        total: The counts over all documents.
        content_types: The number of sentences with each label that occurs.
        splits: The counts of each split.
        overlaps: The document ids of each text that occurs in more than one split.
        notes: Messages about the data that was ignored or repaired while reading.
        hash: The digest of the corpus.
    """

    total: CorpusCounts
    content_types: dict[str, int]
    splits: dict[str, CorpusCounts]
    overlaps: list[list[str]]
    notes: list[str]
    hash: str

    def to_dict(self) -> dict[str, JsonValue]:
        """Return the output of `data stats --json`, with the totals at the top level."""
        content = asdict(self)
        total = content.pop("total")
        return {**total, **content}

    def to_table(self, title: str) -> Table:
        columns = ["split", *(field.name for field in fields(CorpusCounts))]
        named_counts = [*self.splits.items(), ("all", self.total)]
        rows = [[name, *astuple(counts)] for name, counts in named_counts]
        lines = []
        if self.content_types:
            label_counts = self.content_types.items()
            lines.append(", ".join(f"{label} {count}" for label, count in label_counts))
        for ids in self.overlaps:
            lines.append(f"The same text is in several splits: {', '.join(ids)}")
        return Table(title, columns, rows, "\n".join(lines))


def compute_counts(documents: Iterable[Document]) -> CorpusCounts:
    counts = CorpusCounts()
    for document in documents:
        mentions = document.mentions or ()
        chain_sizes = list(Counter(mention.chain for mention in mentions).values())
        singleton_count = chain_sizes.count(1)
        counts.documents += 1
        counts.sentences += len(document.sentences)
        counts.speech += sum(1 for sentence in document.sentences if sentence.speech)
        counts.mentions += len(mentions)
        counts.chains += len(chain_sizes) - singleton_count
        counts.singletons += singleton_count
        counts.subevents += len(document.subevents or ())
    return counts


def count_labels(documents: Iterable[Document]) -> dict[str, int]:
    """Count each label: content types in their standard order, then others alphabetically."""
    counts = Counter(collect_labels(documents))
    order = [*CONTENT_TYPES, *sorted(counts)]
    return {label: counts[label] for label in order if label in counts}
