"""A document's event mentions as the input of the event models."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import simplemma
import torch
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.core.document import Document, Mention, Span
from newstune.core.relations import compute_relation_matrix
from newstune.models.base import EncodedDocument
from newstune.models.encoder.encoding import Encoding, PartialEncoding
from newstune.models.nn.device import to_device

WORD_PATTERN = re.compile(r"\w+")


@cache
def lemmatize_word(word: str) -> str:
    """Return the lower-case English lemma of `word`."""
    return simplemma.lemmatize(word.lower(), "en").lower()


def compute_token_ranges(document: Document, encoding: Encoding, spans: Sequence[Span]) -> Tensor:
    """Return [span, 2]: the half-open token range of each character span. No range is empty."""
    segment_starts = torch.tensor([start for start, _ in document.segments])
    shift = segment_starts.repeat_interleave(encoding.lengths)  # [token]
    token_starts, token_ends = (encoding.offsets + shift[:, None]).T.contiguous()
    span_starts, span_ends = torch.tensor(spans, dtype=torch.int64).view(-1, 2).T.contiguous()
    starts = torch.searchsorted(token_ends, span_starts, right=True)
    starts = starts.clamp(max=len(token_ends) - 1)
    ends = torch.searchsorted(token_starts, span_ends).maximum(starts + 1)
    return torch.stack([starts, ends], 1)


def compute_range_means(rows: Tensor, ranges: Tensor) -> Tensor:
    """Return [range, feature]: the mean of `rows` over each half-open range in `ranges`."""
    ranges = to_device(ranges, rows.device)
    starts, ends = ranges.T
    sizes = ends - starts
    # The ranges are concatenated, so an output row's source index is its own index plus a shift.
    range_indices = torch.repeat_interleave(sizes)  # [gathered row]
    shifts = ends - sizes.cumsum(0)  # [range]
    source_indices = torch.arange(len(range_indices), device=ranges.device) + shifts[range_indices]
    gathered = rows.index_select(0, source_indices).float()
    sums = gathered.new_zeros(len(ranges), rows.shape[1]).index_add(0, range_indices, gathered)
    means: Tensor = sums / sizes[:, None]
    return means


@dataclass(frozen=True)
class Mentions(EncodedDocument):
    """An encoded document's event mentions. Arrays have one row per mention, in text order.

    Attributes:
        spurious: When training on detected mentions, the indices of those without a gold match.
        features: The cache of pair features: each group's latest cache key and values.
    """

    spurious: frozenset[int] = frozenset()
    features: dict[str, tuple[str, Tensor]] = field(default_factory=dict, init=False)
    _vector_cache: dict[tuple[bool, int], Tensor] = field(default_factory=dict, init=False)

    @property
    def mentions(self) -> Sequence[Mention]:
        """The document's event mentions, in text order."""
        return self.document.mentions or ()

    def __len__(self) -> int:
        return len(self.mentions)

    @cached_property
    def by_extra_encoder(self) -> list[Mentions]:
        """The same mentions with the encoding of each additional frozen encoder."""
        frozen = [extra for extra in self.extra if not isinstance(extra, PartialEncoding)]
        return [Mentions(self.document, encoding) for encoding in frozen]

    @cached_property
    def triggers(self) -> list[str]:
        """The words of each mention, in lower case."""
        return [self.document.trigger(mention).lower() for mention in self.mentions]

    @cached_property
    def lemmas(self) -> list[str]:
        """The triggers, with each word as its English lemma."""
        return [" ".join(map(lemmatize_word, trigger.split())) for trigger in self.triggers]

    @cached_property
    def segments(self) -> Tensor:
        """[mention]: the index into `document.segments`, which are the headline and sentences."""
        return torch.tensor(self.document.get_mention_segment_indices(), dtype=torch.int64)

    @cached_property
    def ranges(self) -> Tensor:
        """[mention, 2]: the half-open token range of each mention's first span."""
        first_spans = [mention.spans[0] for mention in self.mentions]
        return compute_token_ranges(self.document, self.encoding, first_spans)

    def around(self, reach: int) -> Tensor:
        """Return [mention, cached layer, width]: the mean token vector of each mention's window.

        Args:
            reach: The number of context tokens to include on each side of the mention.
        """
        widened = self.ranges + torch.tensor([-reach, reach])
        ranges = widened.clamp(0, len(self.encoding.offsets))
        return torch.stack(
            [compute_range_means(layer, ranges) for layer in self.encoding.tokens], 1
        )

    def vectors(self, upper_layers: bool = False, reach: int = 0) -> Tensor:
        """Return [mention, view, width]: each mention's vectors, averaged over layers.

        The views are the mention, its sentence and, if `reach` is positive, its context window.

        Args:
            upper_layers: Whether to average only the upper half of the layers.
            reach: The number of context tokens on each side of the mention.
        """
        key = (upper_layers, reach)
        if key not in self._vector_cache:
            views = [self.around(0), self.encoding.means[self.segments].float()]
            if reach:
                views.append(self.around(reach))
            if upper_layers:
                views = [view[:, view.shape[1] // 2 :] for view in views]
            self._vector_cache[key] = torch.stack([view.mean(1) for view in views], 1)
        return self._vector_cache[key]

    @cached_property
    def relations(self) -> Ints:
        """[mention, mention]: the gold relations. Features must not depend on them."""
        chains = [mention.chain for mention in self.mentions]
        return compute_relation_matrix(chains, self.document.subevents or ())
