"""The encoder's output for one document."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.core.document import Document
from newstune.core.file_io import check_unicode
from newstune.models.encoder.config import CompactCacheSpec
from newstune.models.nn.device import move_to_gpu_if_fits

_WHITESPACE_TRANSLATION = str.maketrans("\r\n\t", "   ")


def get_segment_texts(document: Document) -> list[str]:
    """Return the encoder's input text for each segment. Line breaks and tabs become spaces."""
    check_unicode(document.text, f"{document.id}: the text")
    return [
        document.text[start:end].translate(_WHITESPACE_TRANSLATION)
        for start, end in document.segments
    ]


@dataclass(frozen=True)
class Encoding:
    """The vectors of one document, in float16. A segment is the headline or a sentence."""

    means: Tensor  # [segment, layer, width], for the embeddings and every layer
    tokens: Tensor  # [output layer, token, width]
    lengths: Tensor  # [segment]: token count
    offsets: Tensor  # [token, 2]: start and end, in characters from the start of its segment

    def to_tensor_dict(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_compact(self, spec: CompactCacheSpec) -> Self:
        """Return a copy with only the vectors that `spec` selects."""
        means = self.means if spec.has_means else self.means[:, :0]
        return replace(self, means=means, tokens=_reduce_layers(self.tokens, spec.token_layer))

    @cached_property
    def device_means(self) -> Tensor:
        """`means`, on the GPU if it fits."""
        return move_to_gpu_if_fits(self.means)

    @cached_property
    def device_tokens(self) -> Tensor:
        """[token, width]: the mean of the output layers, on the GPU if it fits."""
        return move_to_gpu_if_fits(_reduce_layers(self.tokens)[0])

    @cached_property
    def numpy_arrays(self) -> tuple[NDArray[np.uint16], NDArray[np.uint16], Ints]:
        """`device_means` and `device_tokens` as uint16 views, and `lengths`, for CPU kernels."""
        means = self.device_means.contiguous().numpy().view(np.uint16)
        tokens = self.device_tokens.contiguous().numpy().view(np.uint16)
        return means, tokens, self.lengths.numpy()


@dataclass(frozen=True)
class PartialEncoding(Encoding):
    """The output of the frozen layers, plus the input of the trainable layers above them.

    `means` and `tokens` cover only the frozen layers, so their layer dimension may be empty.
    """

    ids: Tensor  # [position]: the token ids of all windows, concatenated
    windows: Tensor  # [window]: position count
    positions: Tensor  # [token]: index into `ids`
    states: Tensor  # [position, width]: the first trained layer's input, in bfloat16


def _reduce_layers(tokens: Tensor, index_from_top: int | None = None) -> Tensor:
    """Map [output layer, token, width] to [1, token, width]: one layer, or the mean of all."""
    if len(tokens) == 1:
        return tokens
    if index_from_top is not None:
        return tokens[max(len(tokens) - index_from_top, 0)][None]
    return tokens.to(torch.float32).mean(0, keepdim=True).to(tokens.dtype)
