"""Mention and chain errors: missed and spurious mentions, wrong merges and wrong splits."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, NamedTuple, Self

from newstune.core.document import Document, Mention
from newstune.ilp.problem import Problem
from newstune.inspection.highlighting import MentionHighlighter
from newstune.metrics.matching import MatchRule, align_mentions

MAX_REPORTED_DOCUMENTS: Final = 20
MAX_LISTED_ITEMS: Final = 12

type Link = tuple[int, int]
type MentionGroups = list[list[int]]
"""The mention indices of one chain, grouped by their chain on the other side."""


class TermEffect(NamedTuple):
    """The links that an ILP term adds and removes, compared with a solution without it."""

    added: list[Link]
    removed: list[Link]


class TextFragment(NamedTuple):
    """A fragment of text that no mention boundary crosses.

    Attributes:
        chain_number: The displayed number of its mention's chain. None for a singleton.
        is_unmatched: Whether it is part of a missed or spurious mention.
    """

    text: str
    is_mention: bool = False
    chain_number: int | None = None
    is_unmatched: bool = False


@dataclass(frozen=True)
class AlignedDocument:
    """One document's predicted mentions, aligned with its gold mentions.

    Attributes:
        mention_names: The display name of each predicted mention.
        gold_chains: The gold chain of each predicted mention, or None if it is spurious.
        predicted_chains: The predicted chain of each predicted mention. None for a detector.
        missed_names: The display names of the gold mentions that were not predicted.
        term_effects: The effect of each ILP term on the links.
        documents: The gold and the predicted document, if there is a text.
        missed_mentions: The gold mentions that were not predicted.
    """

    id: str
    mention_names: Sequence[str]
    gold_chains: Sequence[Hashable | None]
    predicted_chains: Sequence[int] | None
    missed_names: Sequence[str]
    term_effects: Mapping[str, TermEffect] = field(default_factory=dict)
    documents: tuple[Document, Document] | None = None
    missed_mentions: Sequence[Mention] = ()

    @classmethod
    def from_documents(
        cls, key: Document, response: Document, match: MatchRule = "span", has_chains: bool = True
    ) -> Self:
        """Align the predicted document `response` with the gold document `key`."""
        predicted_mentions = response.mentions or ()
        gold_chains, missed = align_mentions(key.mentions or (), predicted_mentions, match)
        gold_names = dict(zip(key.mentions or (), _format_mention_names(key), strict=True))
        predicted_chains = [mention.chain for mention in predicted_mentions]
        missed_in_text_order = sorted(missed, key=lambda mention: mention.start)
        return cls(
            id=key.id,
            mention_names=_format_mention_names(response),
            gold_chains=gold_chains,
            predicted_chains=predicted_chains if has_chains else None,
            missed_names=[gold_names[mention] for mention in missed_in_text_order],
            documents=(key, response),
            missed_mentions=missed,
        )

    @classmethod
    def from_problem(cls, problem: Problem, chains: Sequence[int]) -> Self:
        """Align `chains` with a problem's gold chains. Mentions are named by lemma and index."""
        lemmas = problem.lemmas or ["mention"] * len(problem)
        return cls(
            id=problem.id,
            mention_names=[f"{lemma} #{index}" for index, lemma in enumerate(lemmas)],
            gold_chains=problem.gold or [],
            predicted_chains=chains,
            missed_names=[f"a mention of the gold chain {chain}" for chain in problem.gold_missed],
        )

    @cached_property
    def spurious_names(self) -> list[str]:
        return [
            name
            for name, chain in zip(self.mention_names, self.gold_chains, strict=True)
            if chain is None
        ]

    @cached_property
    def wrong_merges(self) -> list[MentionGroups]:
        """The predicted chains that contain mentions of several gold chains."""
        if not self.predicted_chains:
            return []
        return self._find_mixed_chains(self.predicted_chains, self.gold_chains)

    @cached_property
    def wrong_splits(self) -> list[MentionGroups]:
        """The gold chains whose mentions are in several predicted chains."""
        if not self.predicted_chains:
            return []
        return self._find_mixed_chains(self.gold_chains, self.predicted_chains)

    def _find_mixed_chains(
        self, outer_chains: Sequence[Hashable], inner_chains: Sequence[Hashable]
    ) -> list[MentionGroups]:
        grouped: dict[Hashable, dict[Hashable, list[int]]] = defaultdict(dict)
        for mention_index, chain in enumerate(self.gold_chains):
            if chain is not None:
                groups = grouped[outer_chains[mention_index]]
                groups.setdefault(inner_chains[mention_index], []).append(mention_index)
        return [list(groups.values()) for groups in grouped.values() if len(groups) > 1]

    def count_errors(self) -> dict[str, int]:
        """Count the errors by type. A chain that overlaps n others counts as n - 1 errors."""
        counts = {
            "missed mentions": len(self.missed_names),
            "spurious mentions": len(self.spurious_names),
        }
        if self.predicted_chains is not None:
            counts["wrong merges"] = sum(len(groups) - 1 for groups in self.wrong_merges)
            counts["wrong splits"] = sum(len(groups) - 1 for groups in self.wrong_splits)
        return counts

    def is_gold_link(self, link: Link) -> bool:
        earlier, later = link
        return (
            self.gold_chains[earlier] is not None
            and self.gold_chains[earlier] == self.gold_chains[later]
        )

    def list_chains(self) -> tuple[MentionGroups, MentionGroups]:
        """Return the gold and the predicted non-singleton chains, for a document without text."""
        return _group_into_chains(self.gold_chains), _group_into_chains(self.predicted_chains or [])

    def iter_segment_pairs(self) -> Iterator[tuple[list[TextFragment], list[TextFragment]]]:
        """Yield each segment's fragments, split at the gold and at the predicted mentions."""
        assert self.documents
        key, response = self.documents
        missed = set(self.missed_mentions)
        gold_fragments = self._iter_segment_fragments(
            key, [mention in missed for mention in key.mentions or ()]
        )
        predicted_fragments = self._iter_segment_fragments(
            response, [chain is None for chain in self.gold_chains]
        )
        return zip(gold_fragments, predicted_fragments, strict=True)

    def _iter_segment_fragments(
        self, document: Document, is_unmatched: Sequence[bool]
    ) -> Iterator[list[TextFragment]]:
        chains = [mention.chain for mention in document.mentions or ()]
        chain_numbers: dict[int, int] = {}
        if self.predicted_chains is not None:
            for number, members in enumerate(_group_into_chains(chains), 1):
                chain_numbers |= dict.fromkeys(members, number)
        highlighter = MentionHighlighter(document)
        for segment in document.segments:
            fragments = []
            for text, mention_indices in highlighter.split_span(segment):
                chain_number = chain_numbers.get(mention_indices[0]) if mention_indices else None
                has_unmatched_mention = any(is_unmatched[mention] for mention in mention_indices)
                fragments.append(
                    TextFragment(text, bool(mention_indices), chain_number, has_unmatched_mention)
                )
            yield fragments


def _format_mention_names(document: Document) -> list[str]:
    first_number = 0 if document.headline else 1
    names = []
    for mention, segment_index in zip(
        document.mentions or (), document.get_mention_segment_indices(), strict=True
    ):
        sentence_number = segment_index + first_number
        location = f"sentence {sentence_number}" if sentence_number else "headline"
        names.append(f"{document.trigger(mention)} ({location})")
    return names


def _group_into_chains(chain_ids: Sequence[Hashable | None]) -> MentionGroups:
    """Return the mention indices of each chain with two or more mentions."""
    members = defaultdict(list)
    for mention_index, chain_id in enumerate(chain_ids):
        if chain_id is not None:
            members[chain_id].append(mention_index)
    return [chain for chain in members.values() if len(chain) > 1]


class ChainErrors:
    """The mention and chain errors of a set of documents, for the error report.

    Attributes:
        document_count: The number of documents.
        error_totals: The number of errors of each type.
        term_link_counts: For each ILP term, the number of links that it changed, keyed by `added`
            or `removed` and by whether the change was correct.
        worst_documents: The documents with the most errors.
    """

    def __init__(self, documents: Sequence[AlignedDocument]) -> None:
        self.document_count = len(documents)
        self.error_totals: Counter[str] = Counter()
        self.term_link_counts: dict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
        for document in documents:
            self.error_totals.update(document.count_errors())
            for term, effect in document.term_effects.items():
                self.term_link_counts[term].update(
                    ("added", document.is_gold_link(link)) for link in effect.added
                )
                self.term_link_counts[term].update(
                    ("removed", not document.is_gold_link(link)) for link in effect.removed
                )
        error_counts = {
            document.id: sum(document.count_errors().values()) for document in documents
        }
        ranked_documents = sorted(
            documents, key=lambda document: error_counts[document.id], reverse=True
        )
        self.worst_documents = ranked_documents[:MAX_REPORTED_DOCUMENTS]
