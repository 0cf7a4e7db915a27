"""A loaded and validated `transformers` model that returns the hidden states of all layers."""

import math
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from newstune.core.errors import get_first_line
from newstune.models.encoder.config import DEFAULT_OUTPUT_LAYER_COUNT, EncoderConfig
from newstune.models.encoder.kernels import FrozenKernels
from newstune.models.encoder.pretrained import get_max_input_length, load_pretrained
from newstune.models.encoder.revisions import EncoderError
from newstune.models.encoder.tokenization import Tokenizer
from newstune.models.nn.device import get_default_device

_PROBE_TEXT = "The river rose on Monday, and the town was told to leave."
_PROBE_TOLERANCE = 0.05  # relative to the norm; the bfloat16 rounding error is far smaller


class Backbone:
    """The model and tokenizer of an encoder, validated with a probe input.

    Attributes:
        depth: The number of layers, excluding layer 0 (the embeddings).
        width: The hidden size.
        frozen_layer_count: The number of frozen layers, including layer 0.
        output_layers: The indices of the layers whose token vectors are returned.
        supports_padding: Whether masked padding leaves the output at other positions unchanged.

    Raises:
        EncoderError: The model cannot be loaded, or has no vector per token in each layer.
    """

    def __init__(self, config: EncoderConfig, dtype: torch.dtype, *, is_trainable: bool) -> None:
        self.device = get_default_device()
        error_message = self._load_model(config, dtype, is_trainable)
        if error_message and dtype != torch.float32:
            # Some architectures, such as XLNet, create float32 tensors internally.
            error_message = self._load_model(config, torch.float32, is_trainable)
        if error_message:
            raise EncoderError(
                f"encoder {config.name!r} does not return a vector for each token in each layer: "
                f"{error_message}. Use another encoder, such as {EncoderConfig().name}."
            )
        trained_layers = config.trained_layers
        is_fully_trainable = trained_layers == "all" or trained_layers >= self.depth
        self.frozen_layer_count = 0 if is_fully_trainable else self.depth + 1 - int(trained_layers)
        self.output_layers = config.layers or self._select_evenly_spaced_layers(
            bool(trained_layers)
        )
        if max(self.output_layers) > self.depth:
            raise EncoderError(
                f"encoder -> layers: {config.name} has only {self.depth} layers, "
                f"got layer {max(self.output_layers)}"
            )

    def _load_model(
        self, config: EncoderConfig, dtype: torch.dtype, is_trainable: bool
    ) -> str | None:
        """Load and probe the model. Return an error message, or None on success."""
        tokenizer, self.model = load_pretrained(config, dtype)
        self.model.to(self.device).eval()
        has_fast_kernels = (
            self.device.type == "cpu" and dtype == torch.bfloat16 and not is_trainable
        )
        self._kernels: AbstractContextManager[object] = nullcontext()
        if has_fast_kernels:
            self._kernels = FrozenKernels()
        window = min(config.window, get_max_input_length(tokenizer, self.model))
        try:
            self.tokenizer = Tokenizer(tokenizer, window)
            if self.tokenizer.capacity < 1:
                return f"its maximum input length is only {window} tokens"
            self._probe_model()
        except Exception as error:  # an unknown architecture can raise any exception
            return get_first_line(error) or type(error).__name__
        return None

    @torch.no_grad()
    def _probe_model(self) -> None:
        """Set `depth`, `width` and `supports_padding` from the output for a probe input."""
        ids = self.get_probe_ids()
        states = self.run(ids)
        self.depth = len(states) - 1
        self.width = states[0].shape[2]
        position_count = ids.shape[1]
        shapes = {tuple(layer.shape[1:]) for layer in states}
        if shapes != {(position_count, self.width)}:
            raise ValueError(
                f"for {position_count} tokens, its layers have the shapes {sorted(shapes)}"
            )

        prefix_length = position_count // 2
        mask = torch.ones_like(ids)
        mask[:, prefix_length:] = 0
        masked_states = self.run(ids, mask)[-1][:, :prefix_length]
        self.supports_padding = are_close(masked_states, self.run(ids[:, :prefix_length])[-1])

    def get_probe_ids(self) -> Tensor:
        """Return the token ids of a probe window, [1, position]."""
        (tokenized,) = self.tokenizer.tokenize_documents([[_PROBE_TEXT]])
        return torch.from_numpy(tokenized.ids[None, : tokenized.windows[0]]).to(self.device)

    def run(self, ids: Tensor, mask: Tensor | None = None) -> tuple[Tensor, ...]:
        """Return the hidden states of the embeddings and each layer, [window, position, width]."""
        with self._kernels:
            outputs = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return tuple(outputs.hidden_states)

    def compute_attentions(self, ids: Tensor) -> tuple[Tensor, ...]:
        """Return each layer's attention, [window, head, position, position]; () if unsupported."""
        with self._kernels:
            outputs = self.model(input_ids=ids, output_attentions=True)
        return tuple(outputs.get("attentions") or ())

    def _select_evenly_spaced_layers(self, trainable_only: bool) -> tuple[int, ...]:
        base_layer = max(self.frozen_layer_count - 1, 0) if trainable_only else 0
        steps = range(1, DEFAULT_OUTPUT_LAYER_COUNT + 1)
        layers = {
            base_layer + math.ceil((self.depth - base_layer) * step / DEFAULT_OUTPUT_LAYER_COUNT)
            for step in steps
        }
        return tuple(sorted(layers))


def are_close(actual: Tensor, expected: Tensor) -> bool:
    """Return whether `actual` equals `expected` up to rounding errors."""
    if actual.shape != expected.shape:
        return False
    return bool((actual - expected).float().norm() <= _PROBE_TOLERANCE * expected.float().norm())
