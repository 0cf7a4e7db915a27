"""Running a subset of the layers of a `transformers` model, for any architecture.

The model's `forward` still runs, so it builds masks and position inputs as usual. A disabled layer
returns the output of layer 1, which therefore always runs: in T5, that output also carries the
position bias for the other layers.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor, nn

from newstune.models.encoder.backbone import Backbone
from newstune.models.encoder.revisions import EncoderError

_first_output: ContextVar[object] = ContextVar("first_output")
_input_override: ContextVar[Tensor] = ContextVar("input_override")


def find_layers(backbone: Backbone) -> dict[int, nn.Module]:
    """Return the model's layers by 1-based index; empty if the layers share weights."""
    for module in backbone.model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == backbone.depth:
            return dict(enumerate(module, 1))
    return {}


@contextmanager
def wrap_slicing_errors(encoder_name: str) -> Iterator[None]:
    """Convert any exception from running a subset of the layers to an `EncoderError`."""
    try:
        yield
    except Exception as error:
        raise EncoderError(
            f"encoder {encoder_name!r}: its top layers cannot be run separately from the lower "
            "ones. Set encoder.trained_layers to 0 or to all."
        ) from error


def disable_layers(layers: dict[int, nn.Module], layer_indices: Iterable[int]) -> None:
    """Turn the layers at `layer_indices` into no-ops and free their weights."""
    layers[1].register_forward_hook(_store_first_output)
    for layer_index in layer_indices:
        layer = layers[layer_index]
        for name in [*dict(layer.named_children()), *dict(layer.named_parameters(recurse=False))]:
            delattr(layer, name)
        layer.forward = _get_first_output


def _store_first_output(layer: nn.Module, arguments: object, output: object) -> None:
    _first_output.set(output)


def _get_first_output(*arguments: object, **keywords: object) -> object:
    return _first_output.get()


def register_input_override(layer: nn.Module) -> None:
    """Make `layer` read the states passed to `override_input` instead of its normal input."""
    layer.register_forward_pre_hook(_replace_input, with_kwargs=True)


def _replace_input(
    layer: nn.Module, arguments: tuple[object, ...], keywords: dict[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    if arguments:
        return (_input_override.get(), *arguments[1:]), keywords
    return arguments, keywords | {"hidden_states": _input_override.get()}


@contextmanager
def override_input(states: Tensor) -> Iterator[None]:
    """Within the context, feed `states` to the layer passed to `register_input_override`."""
    token = _input_override.set(states)
    try:
        yield
    finally:
        _input_override.reset(token)
