"""Tests of the disk cache of encodings."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from newstune import InputError
from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder.cache import EncoderCache, load_encoder
from newstune.models.encoder.config import CompactCacheSpec, EncoderConfig
from newstune.models.encoder.cost_estimate import estimate_cost
from newstune.models.encoder.frozen import Encoder


def test_cache_encodes_each_text_once_and_rewrites_truncated_file(
    encoder, sample, tmp_path, monkeypatch
):
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path))
    documents = sample.documents[:4]
    encoded_ids = []
    encode_all = Encoder.encode_all

    def encode_and_record(self, documents):
        encoded_ids.extend(document.id for document in documents)
        return encode_all(self, documents)

    monkeypatch.setattr(Encoder, "encode_all", encode_and_record)
    cache = EncoderCache(encoder)
    load_encoder(encoder, None)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(cache.fill, [documents] * 3))
    assert sorted(encoded_ids) == sorted(document.id for document in documents)
    path = cache.get_path(documents[0])
    original_bytes = path.read_bytes()
    path.write_bytes(original_bytes[:-9])
    cache.load(documents)
    assert (path.read_bytes(), len(encoded_ids)) == (original_bytes, 5)
    assert EncoderCache(encoder.with_overrides({"window": 64})).find_missing(documents) == list(
        documents
    )


def test_cache_key_matches_existing_caches():
    cache = EncoderCache(EncoderConfig(name="a/b", revision="1" * 40))
    path = cache.get_path(from_sentences("a", "Dam bursts", [("It burst.", None)]))
    assert path.parts[-2:] == (
        "54be7093f52a72f347378fa546da35cc",
        "3dbbe485ef2929b6510522550e1d190c.safetensors",
    )


@pytest.mark.parametrize(
    "spec", [CompactCacheSpec(), CompactCacheSpec(token_layer=2, has_means=False)]
)
def test_compact_cache_is_smaller_and_derived_from_full_cache(
    encoder, sample, tmp_path, monkeypatch, spec
):
    documents = sample.documents[:3]
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "direct"))
    cache = EncoderCache(encoder, spec)
    estimate = estimate_cost(cache, documents)
    direct_encodings = cache.load(documents)
    size = sum(cache.get_path(document).stat().st_size for document in documents)
    assert estimate.bytes == pytest.approx(size, rel=0.25)

    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "derived"))
    full_cache = EncoderCache(encoder)
    full_cache.fill(documents)
    assert size < 0.4 * sum(full_cache.get_path(document).stat().st_size for document in documents)
    assert estimate_cost(cache, documents).operations == 0
    monkeypatch.delattr(Encoder, "encode_all")
    for actual, expected in zip(cache.load(documents), direct_encodings, strict=True):
        torch.testing.assert_close(actual.to_tensor_dict(), expected.to_tensor_dict())


def test_cache_rejects_text_with_lone_surrogate(encoder, sample):
    document = sample.documents[0]
    with pytest.raises(InputError, match="half of a surrogate pair"):
        EncoderCache(encoder).load([replace(document, text=document.text + "\ud83c")])
