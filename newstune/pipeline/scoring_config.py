"""The config of coreference scoring: which mentions are scored, and how they are matched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from newstune.core.config import Config
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.event_types import TypeSet, get_evaluated_types
from newstune.metrics.matching import MatchRule


@dataclass(frozen=True)
class CorpusScoring:
    """A scoring config resolved for one corpus.

    Attributes:
        types: The event types that are scored.
        has_event_types: Whether the corpus's mentions have event types to match by.
    """

    types: TypeSet
    has_event_types: bool


class ScoringConfig(Config):
    """The scoring config of a search. A pipeline stores it, so that `evaluate` scores alike.

    Attributes:
        mentions: Whether gold or predicted mentions are linked.
        tuned_on: The splits on which the weights were tuned, which are therefore not held out.
        match: `span` matches mentions by span, and `type` by span and event type.
        types: The event types that are scored. By default they depend on the corpus.
    """

    mentions: Literal["gold", "predicted"] = "gold"
    tuned_on: list[str] = []
    match: MatchRule = "span"
    types: TypeSet | None = None

    def resolve_for_corpus(self, corpus: Corpus) -> CorpusScoring:
        """Resolve this config for `corpus`.

        Raises:
            InputError: `match` is `type`, but the corpus has no event types.
        """
        has_event_types = _has_event_types(corpus)
        if self.match == "type" and not has_event_types:
            raise InputError(f"--match type: the mentions of {corpus.name} have no event types")
        types = self.types or get_evaluated_types(corpus)
        if types != "all":
            log_notice("Only the 18 event types of KBP 2016 and 2017 are scored")
        return CorpusScoring(types, has_event_types)


def _has_event_types(documents: Iterable[Document]) -> bool:
    return any(mention.event_type for document in documents for mention in document.mentions or ())
