"""The encoder's attention weights between spans of a document."""

import hashlib
import json
from functools import lru_cache

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from newstune.core.document import Document
from newstune.core.file_io import atomic_write
from newstune.models.encoder.backbone import Backbone
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.encoding import get_segment_texts
from newstune.models.encoder.revisions import EncoderError
from newstune.models.nn.device import get_compute_dtype, get_default_device


@lru_cache(maxsize=1)
def _load_backbone(config: EncoderConfig, device: torch.device, dtype: torch.dtype) -> Backbone:
    with torch.random.fork_rng(devices=[]):  # loading consumes the RNG; a cache hit would not
        backbone = Backbone(config, dtype, is_trainable=False)
    backbone.model.set_attn_implementation("eager")  # fused kernels do not return the weights
    return backbone


def load_span_attention(config: EncoderConfig, document: Document, token_ranges: Tensor) -> Tensor:
    """Return `compute_span_attention`, cached next to the document's encoding if that is cached."""
    cache = EncoderCache(config)
    config = cache.config
    encoding_path = cache.get_path(document)
    if not encoding_path.exists():  # an uncached document is processed only once
        return compute_span_attention(config, document, token_ranges)
    spans_hash = hashlib.sha256(json.dumps(token_ranges.tolist()).encode()).hexdigest()[:16]
    path = encoding_path.with_suffix(f".attention-{spans_hash}")
    try:
        return safetensors.torch.load(path.read_bytes())["attention"]
    except FileNotFoundError, SafetensorError:  # missing or truncated
        attention = compute_span_attention(config, document, token_ranges)
        with atomic_write(path) as temp_path:
            temp_path.write_bytes(safetensors.torch.save({"attention": attention}))
        return attention


@torch.no_grad()
def compute_span_attention(
    config: EncoderConfig, document: Document, token_ranges: Tensor
) -> Tensor:
    """Compute the attention of every head between all pairs of spans.

    An entry is the total weight on the target span's tokens, averaged over the source span's
    tokens. It is 0 for spans in different windows.

    Args:
        config: The encoder.
        document: The document that contains the spans.
        token_ranges: [span, 2]: the start and exclusive end token index of each span.

    Returns:
        [source span, target span, layer * head], in float16.
    """
    device = get_default_device()
    backbone = _load_backbone(config, device, get_compute_dtype(device))
    (tokenized,) = backbone.tokenizer.tokenize_documents(
        [get_segment_texts(document)], config.headline
    )
    span_masks = torch.zeros(len(token_ranges), len(tokenized.ids))  # [span, position]
    for span, (start, end) in enumerate(token_ranges.tolist()):
        span_masks[span, tokenized.positions[start:end]] = 1

    window_sizes = tokenized.windows.tolist()
    windows = torch.from_numpy(tokenized.ids).split(window_sizes)
    attention = None
    for ids, window_masks in zip(windows, span_masks.split(window_sizes, 1), strict=True):
        span_indices = window_masks.any(1).nonzero().squeeze(1)
        if len(span_indices) == 0:
            continue
        block = _compute_window_attention(
            backbone, config, ids.to(device), window_masks[span_indices].to(device)
        )
        if attention is None:
            attention = torch.zeros(
                len(token_ranges), len(token_ranges), block.shape[2], dtype=torch.float16
            )
        attention[span_indices[:, None], span_indices] = block.half().cpu()
    assert attention is not None  # every span has a token
    return attention


def _compute_window_attention(
    backbone: Backbone, config: EncoderConfig, ids: Tensor, span_masks: Tensor
) -> Tensor:
    layer_weights = backbone.compute_attentions(ids[None])
    if not layer_weights or any(layer.shape[2:] != (len(ids), len(ids)) for layer in layer_weights):
        raise EncoderError(
            f"encoder {config.name!r} does not return attention weights for all token pairs. "
            "Remove `attention` from the pair model's features."
        )
    mean_weights = span_masks / span_masks.sum(1, keepdim=True)
    by_layer = [
        (mean_weights.to(layer) @ layer[0]).float() @ span_masks.T for layer in layer_weights
    ]
    return torch.cat(by_layer).permute(1, 2, 0)
