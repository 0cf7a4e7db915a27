"""The document types: a news article and its annotations.

All offsets are character indices into the document's text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, with_config

from newstune.core.characters import normalize_phrase
from newstune.core.content_types import CONTENT_TYPES, HEADLINE
from newstune.core.labels import format_label

Span = tuple[int, int]
"""The start offset and the exclusive end offset."""

_FORBID_EXTRA_KEYS = ConfigDict(extra="forbid")


@with_config(_FORBID_EXTRA_KEYS)
@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of a document's body. A label that is None is not annotated.

    Attributes:
        start: The offset of the first character in `Document.text`.
        end: The exclusive end offset.
        content_type: One of the nine content types, or a custom label.
        speech: Whether the sentence is speech.
        probabilities: In a prediction, the probability of each label and of `speech`. If a custom
            label is named `speech`, that key is the label's probability.
    """

    start: int
    end: int
    content_type: Annotated[str | None, BeforeValidator(format_label)] = None
    speech: bool | None = None
    probabilities: dict[str, float] | None = None


@with_config(_FORBID_EXTRA_KEYS)
@dataclass(frozen=True, slots=True)
class Mention:
    """An event mention.

    Attributes:
        spans: The (start, exclusive end) offsets of the trigger, in text order. A discontinuous
            trigger has several.
        chain: The chain id. Mentions with the same id corefer, and a singleton has a unique id.
        event_type: The event type, if it is annotated or predicted.
        realis: The realis status, if it is annotated or predicted.
        probability: In a prediction, the probability that the span is a mention.
    """

    spans: tuple[Span, ...]
    chain: int
    event_type: str | None = None
    realis: str | None = None
    probability: float | None = None

    @property
    def start(self) -> int:
        """The start offset of the first span."""
        return self.spans[0][0]

    @property
    def end(self) -> int:
        """The exclusive end offset of the last span."""
        return self.spans[-1][1]

    @property
    def normalized_type(self) -> str:
        """The event type, normalized for comparison: `End-Position` equals `endposition`."""
        return re.sub(r"[\W_]", "", (self.event_type or "").lower())


@with_config(_FORBID_EXTRA_KEYS)
@dataclass(frozen=True, slots=True)
class Document:
    """A news article and its annotations.

    Attributes:
        id: The identifier of the document within its corpus.
        text: The full text, including the headline. All offsets index into it.
        sentences: The sentences of the body, in text order, after the headline.
        headline: The span of the headline, if there is one.
        mentions: The event mentions, in text order. None if events are not annotated, and empty
            if there are none.
        subevents: Direct (parent chain, child chain) links. None if they are not annotated.
        split: The name of the document's split, such as `train`.
        group: Documents of one group, such as a topic, stay together in folds and resamples.
        domain: The subject area of the article.
        source: The publisher of the article.

    Raises:
        ValueError: A span is empty, out of order or outside the text, a mention is in no sentence
            or headline, or a subevent link refers to a chain without mentions.
    """

    id: str
    text: str
    sentences: tuple[Sentence, ...]
    headline: Span | None = None
    mentions: tuple[Mention, ...] | None = None
    subevents: tuple[tuple[int, int], ...] | None = None
    split: str | None = None
    group: str | None = None
    domain: str | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        segments = self.segments
        self._check_spans("sentence", segments)
        if self.mentions:
            self._check_mentions(segments)
        if self.subevents:
            self._check_subevents()

    def _check_mentions(self, segments: tuple[Span, ...]) -> None:
        mentions = self.mentions or ()
        for mention in mentions:
            if not mention.spans:
                raise ValueError(
                    f"a mention needs at least one span, but one of chain {mention.chain} has none"
                )
            self._check_spans("mention", mention.spans)
        starts = [mention.start for mention in mentions]
        if starts != sorted(starts):
            raise ValueError("mentions must be in text order")
        segment_starts = [start for start, _ in segments]
        segment_ends = [end for _, end in segments]
        for start in starts:
            segment_index = bisect_right(segment_starts, start) - 1
            if segment_index < 0 or start >= segment_ends[segment_index]:
                raise ValueError(f"the mention at offset {start} is in no sentence or headline")

    def _check_subevents(self) -> None:
        linked_chains: set[int] = set()
        for link in self.subevents or ():
            linked_chains.update(link)
        unknown_chains = linked_chains - {mention.chain for mention in self.mentions or ()}
        if unknown_chains:
            raise ValueError(
                f"subevents refer to chain {min(unknown_chains)}, which has no mention"
            )

    def _check_spans(self, kind: str, spans: tuple[Span, ...]) -> None:
        previous_end = 0
        for start, end in spans:
            if not 0 <= start < end <= len(self.text):
                raise ValueError(
                    f"{kind} {start}-{end} is empty or outside the text "
                    f"({len(self.text)} characters)"
                )
            if start < previous_end:
                raise ValueError(f"{kind} {start}-{end} starts before the previous span ends")
            previous_end = end

    @property
    def segments(self) -> tuple[Span, ...]:
        """The spans of the headline, if there is one, and then of the sentences."""
        body = tuple((sentence.start, sentence.end) for sentence in self.sentences)
        return (self.headline, *body) if self.headline else body

    @property
    def first_sentence_index(self) -> int:
        """The index into `segments` of the first sentence: 1 if there is a headline, or else 0."""
        return 1 if self.headline else 0

    def get_mention_segment_indices(self) -> list[int]:
        """Return each mention's index into `segments`."""
        starts = [start for start, _ in self.segments]
        return [bisect_right(starts, mention.start) - 1 for mention in self.mentions or ()]

    def get_mention_content_types(self) -> list[str]:
        """Return the content type of each mention's sentence, or H for the headline.

        A sentence without a label, or with a custom label, counts as NA.
        """
        types: list[str] = [HEADLINE] if self.headline else []
        for sentence in self.sentences:
            label = sentence.content_type or "NA"
            types.append(label if label in CONTENT_TYPES else "NA")
        return [types[segment] for segment in self.get_mention_segment_indices()]

    def with_chains(self, chains: Iterable[int]) -> Self:
        """Return a copy with a new chain id for each mention.

        The subevent links are removed, because they refer to the old chain ids.
        """
        mentions = zip(self.mentions or (), chains, strict=True)
        updated_mentions = tuple(replace(mention, chain=chain) for mention, chain in mentions)
        return replace(self, mentions=updated_mentions, subevents=None)

    def trigger(self, mention: Mention) -> str:
        """Return the text of `mention`, with the spans of a discontinuous one joined by spaces.

        The text is in NFC and has no invisible characters, so that equal words compare equal.
        """
        parts = [self.text[start:end] for start, end in mention.spans]
        return normalize_phrase(" ".join(parts))
