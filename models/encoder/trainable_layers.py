"""The trainable top layers of an encoder, as a submodule for any network."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from newstune.models.config import FineTunableConfig
from newstune.models.encoder.backbone import Backbone, are_close
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.encoding import Encoding, PartialEncoding
from newstune.models.encoder.layer_slicing import (
    disable_layers,
    find_layers,
    override_input,
    register_input_override,
    wrap_slicing_errors,
)
from newstune.models.encoder.pooling import WindowInputs, WindowPooler
from newstune.models.encoder.tokenization import TokenizedDocument
from newstune.models.nn.device import concat_on_device, use_mixed_precision
from newstune.models.nn.training import TrainableNetwork

# A step whose activations exceed this memory limit uses gradient checkpointing.
_CPU_ACTIVATION_LIMIT_BYTES = 4e9
_GPU_ACTIVATION_FRACTION = 0.3
_ACTIVATION_BYTES = 100  # per position, layer and hidden unit


class TrainableLayers(nn.Module):
    """Runs the trainable layers on the cached output of the frozen layers, with gradients.

    It is initialized from the pretrained weights. Its state dict has only the trainable weights.

    Attributes:
        shape: The whole encoder's layer count, including the embeddings, and its hidden size.
    """

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # RNG use in loading depends on the version
            self._backbone = Backbone(config, torch.float32, is_trainable=True)
        self.model = self._backbone.model
        self.shape = (self._backbone.depth + 1, self._backbone.width)
        self._layers = range(self._backbone.frozen_layer_count, self._backbone.depth + 1)
        if hasattr(self.model, "layerdrop"):  # LayerDrop would skip layers whose output is used
            self.model.layerdrop = 0
        if self._backbone.frozen_layer_count:
            with wrap_slicing_errors(config.name):
                self._drop_frozen_layers()
        self.register_state_dict_post_hook(_omit_frozen_weights)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_restore_frozen_weights)  # type: ignore[no-untyped-call]

    @torch.no_grad()
    def _drop_frozen_layers(self) -> None:
        layers = find_layers(self._backbone)
        first_layer = self._layers[0]
        probe_ids = self._backbone.get_probe_ids()
        expected = self._backbone.run(probe_ids)

        self.model.requires_grad_(False)
        for layer_index in self._layers:
            layers[layer_index].requires_grad_(True)
        disable_layers(layers, range(2, first_layer))
        register_input_override(layers[first_layer])
        states = self._run_layers(
            WindowInputs(probe_ids, None, probe_ids), expected[first_layer - 1]
        )
        if not all(
            are_close(states[layer_index], expected[layer_index]) for layer_index in self._layers
        ):
            raise ValueError("disabling the frozen layers changed the output")

    def get_learning_rates(self, top_rate: float, decay: float) -> dict[nn.Parameter, float]:
        """Return `top_rate` for the top layer, multiplied by `decay` for each layer below it."""
        layers = find_layers(self._backbone)
        levels: dict[nn.Parameter, int] = {}
        for layer_index, layer in layers.items():
            levels |= dict.fromkeys(layer.parameters(), layer_index)
        rates = {}
        level = 0  # parameters are in forward order, so the embeddings come first
        for parameter in self.model.parameters():
            level = levels.get(parameter, level)
            rates[parameter] = top_rate * decay ** (len(layers) - level)
        return rates

    def _get_max_positions(self) -> int:
        """Return the number of positions whose activations fit in the memory limit."""
        device = self._backbone.device
        limit_bytes = _CPU_ACTIVATION_LIMIT_BYTES
        if device.type == "cuda":
            limit_bytes = (
                _GPU_ACTIVATION_FRACTION * torch.cuda.get_device_properties(device).total_memory
            )
        return int(limit_bytes / (_ACTIVATION_BYTES * len(self._layers) * self._backbone.width))

    def forward(self, partial_encodings: Sequence[Encoding]) -> list[Encoding]:
        """Complete `partial_encodings` with the output of the trainable layers, in float32."""
        documents = [_require_partial_encoding(encoding) for encoding in partial_encodings]
        tokenized = list(map(_to_tokenized_document, documents))
        pooler = WindowPooler(self._backbone, tokenized, self._layers, torch.float32)
        device = self._backbone.device
        states = concat_on_device([document.states for document in documents], device)
        run_layers = self._run_layers
        max_positions = self._get_max_positions()
        if torch.is_grad_enabled() and pooler.position_count > max_positions:
            run_layers = partial(checkpoint, self._run_layers, use_reentrant=False)
        with use_mixed_precision(device, is_compute_bound=True):
            for batch in pooler.make_batches(max_positions):
                inputs = pooler.build_inputs(batch)
                input_states = states[inputs.positions.clamp(max=len(states) - 1)].float()
                layer_states = run_layers(inputs, input_states.unflatten(0, inputs.ids.shape))
                pooler.add_batch(inputs, layer_states)

        frozen_means = concat_on_device([document.means for document in documents], device)
        frozen_tokens = concat_on_device(
            [document.tokens for document in documents], device, dimension=1
        )
        means = torch.cat([frozen_means.float(), pooler.compute_means()], 1)
        tokens = torch.cat([frozen_tokens.float(), pooler.get_tokens()])
        encodings = []
        for document, vectors in zip(
            documents, pooler.split_by_document(means, tokens), strict=True
        ):
            encodings.append(Encoding(*vectors, document.lengths, document.offsets))
        return encodings

    def _run_layers(self, inputs: WindowInputs, input_states: Tensor) -> tuple[Tensor, ...]:
        with override_input(input_states):
            return self._backbone.run(inputs.ids, inputs.mask)

    def get_frozen_weights(self, prefix: str) -> dict[str, Tensor]:
        """Return the frozen parameters, keyed by their state dict names under `prefix`."""
        parameters = self.named_parameters(prefix.removesuffix("."), remove_duplicate=False)
        return {name: parameter for name, parameter in parameters if not parameter.requires_grad}


def build_trainable_layers(config: EncoderConfig) -> TrainableLayers | None:
    """Return the encoder's trainable layers, or None if `config.trained_layers` is 0."""
    return TrainableLayers(config) if config.trained_layers else None


class FineTunableNetwork[Example](TrainableNetwork[Example]):
    """A network that trains its encoder's top layers, if any, at their own learning rates."""

    config: FineTunableConfig
    encoder: TrainableLayers | None

    def get_learning_rates(self) -> dict[nn.Parameter, float]:
        if self.encoder is None:
            return {}
        config = self.config
        return self.encoder.get_learning_rates(config.encoder_learning_rate, config.layer_decay)


def _omit_frozen_weights(
    layers: TrainableLayers, state: dict[str, Tensor], prefix: str, *_: object
) -> None:
    for name in layers.get_frozen_weights(prefix):
        del state[name]


def _restore_frozen_weights(
    layers: TrainableLayers, state: dict[str, Tensor], prefix: str, *_: object
) -> None:
    state.update(layers.get_frozen_weights(prefix))


def _require_partial_encoding(encoding: Encoding) -> PartialEncoding:
    assert isinstance(encoding, PartialEncoding)
    return encoding


def _to_tokenized_document(encoding: PartialEncoding) -> TokenizedDocument:
    return TokenizedDocument(
        *(getattr(encoding, name).numpy() for name in TokenizedDocument._fields)
    )
