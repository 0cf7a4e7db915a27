"""Tokenization of documents into windows of token ids."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from newstune.core.array_types import Ints
from newstune.models.encoder.windows import pack_windows

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_FIRST_CHARACTER_SPAN = (1, 2)  # the span of the first character after the prepended space
_MAX_HEADLINE_FRACTION = 0.25  # the maximum fraction of a window for the repeated headline


class TokenizedDocument(NamedTuple):
    """A tokenized document. Positions cover text tokens, special tokens and repeated headlines."""

    ids: Ints  # [position]: the token ids of all windows, concatenated
    windows: Ints  # [window]: position count
    positions: Ints  # [token]: index into `ids`
    lengths: Ints  # [segment]: token count
    offsets: Ints  # [token, 2]: start and end, in characters from the start of its segment


class Tokenizer:
    """A model's tokenizer that produces windows of at most `window` positions.

    Attributes:
        capacity: The number of positions per window, excluding special tokens.
        filler_id: The id of a non-special token, used for padding and empty segments.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, window: int) -> None:
        self._tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True, split_special_tokens=True)
        ids = probe["input_ids"]
        is_special = probe["special_tokens_mask"]
        text_positions = [position for position, special in enumerate(is_special) if not special]
        self._prefix: list[int] = ids[: text_positions[0]]
        self._suffix: list[int] = ids[text_positions[-1] + 1 :]
        self.filler_id: int = ids[text_positions[0]]
        self.window = window
        self.capacity = window - len(self._prefix) - len(self._suffix)

    def tokenize_documents(
        self, documents: Sequence[Sequence[str]], repeat_headline: bool = False
    ) -> list[TokenizedDocument]:
        """Tokenize each document's segments. `repeat_headline` prefixes windows with segment 0."""
        # With a leading space, the first word is tokenized as it is in running text.
        batch = self._tokenizer(
            [f" {text}" for text in chain.from_iterable(documents)],
            add_special_tokens=False,
            return_offsets_mapping=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            split_special_tokens=True,
            verbose=False,
        )
        # A sentence of invisible characters has no tokens, but still needs a vector.
        all_ids = [ids or [self.filler_id] for ids in batch["input_ids"]]
        all_spans = [spans or [_FIRST_CHARACTER_SPAN] for spans in batch["offset_mapping"]]

        tokenized = []
        end = 0
        for segments in documents:
            start = end
            end = start + len(segments)
            spans = np.array(list(chain.from_iterable(all_spans[start:end])), np.int32)
            offsets = np.maximum(spans - 1, 0)  # exclude the prepended space
            tokenized.append(self._build_windows(all_ids[start:end], offsets, repeat_headline))
        return tokenized

    def _build_windows(
        self, ids_by_segment: list[list[int]], offsets: Ints, repeat_headline: bool
    ) -> TokenizedDocument:
        tokens = list(chain.from_iterable(ids_by_segment))
        lengths = [len(segment) for segment in ids_by_segment]
        max_headline_length = int(_MAX_HEADLINE_FRACTION * self.capacity)
        headline_ids = ids_by_segment[0][:max_headline_length] if repeat_headline else []
        ids: list[int] = []
        window_sizes = []
        positions: list[int] = []
        for start, end in pack_windows(lengths, self.capacity - len(headline_ids)):
            prefix = self._prefix + headline_ids if start > 0 else self._prefix
            first_position = len(ids) + len(prefix)
            positions.extend(range(first_position, first_position + end - start))
            window = prefix + tokens[start:end] + self._suffix
            ids.extend(window)
            window_sizes.append(len(window))
        return TokenizedDocument(
            np.array(ids), np.array(window_sizes), np.array(positions), np.array(lengths), offsets
        )
