"""Tests of the attention weights between spans."""

import torch
import transformers

from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder.attention import compute_span_attention, load_span_attention
from newstune.models.encoder.cache import EncoderCache
from newstune.models.nn.device import use_reference_kernels

LINES = ["The dam burst and the town flooded.", "Nobody was hurt when the water rose."]
DOCUMENT = from_sentences("a", "", [(line, None) for line in LINES])
TOKEN_RANGES = torch.tensor([[1, 3], [6, 7], [10, 11]])


def test_span_attention_matches_transformers_attention(encoder):
    model = transformers.AutoModel.from_pretrained(encoder.name, attn_implementation="eager")
    tokens = transformers.AutoTokenizer.from_pretrained(encoder.name)(
        " ".join(LINES), return_tensors="pt"
    )
    heads = torch.cat(model(**tokens, output_attentions=True).attentions, 1)[0, :, 1:, 1:]
    with use_reference_kernels():
        actual = compute_span_attention(encoder, DOCUMENT, TOKEN_RANGES).float()
    for i, (source_start, source_end) in enumerate(TOKEN_RANGES.tolist()):
        for j, (target_start, target_end) in enumerate(TOKEN_RANGES.tolist()):
            assert torch.allclose(
                actual[i, j],
                heads[:, source_start:source_end, target_start:target_end].sum(2).mean(1),
                atol=2e-3,
            )


def test_span_attention_is_zero_across_windows_and_cached_with_encoding(encoder):
    small_window_encoder = encoder.with_overrides({"window": 17})
    attention = load_span_attention(small_window_encoder, DOCUMENT, TOKEN_RANGES)
    assert (attention.sum(2) > 0).tolist() == [[True, True, False]] * 2 + [[False, False, True]]

    cache = EncoderCache(small_window_encoder)
    assert not cache.directory.exists()  # an uncached document is not written
    cache.fill([DOCUMENT])
    for _ in range(2):
        assert torch.equal(
            attention, load_span_attention(small_window_encoder, DOCUMENT, TOKEN_RANGES)
        )
    assert len(list(cache.directory.glob("*.attention-*"))) == 1
