"""Tests of inference with a frozen encoder."""

import pytest
import torch

from newstune import InputError
from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder.backbone import Backbone
from newstune.models.encoder.cache import EncoderCache, load_encoder
from newstune.models.encoder.frozen import Encoder
from newstune.models.events.mentions import compute_token_ranges
from newstune.models.nn.device import use_thread_count


def test_encoder_covers_end_of_sentence_longer_than_window(encoder):
    first = from_sentences("a", "", [("word " * 700 + "x", None)])
    second = from_sentences("b", "", [("word " * 700 + "y", None)])
    first_encoding, second_encoding = EncoderCache(encoder).load([first, second])
    assert first_encoding.lengths.tolist() == [701]
    assert not torch.equal(first_encoding.tokens[:, -1], second_encoding.tokens[:, -1])


def test_encoding_matches_transformers_hidden_states(encoder):
    from transformers import AutoModel, AutoTokenizer

    document = from_sentences("a", "Dam bursts", [("The café flooded.", None, None)])
    (encoding,) = EncoderCache(encoder).load([document])
    inputs = AutoTokenizer.from_pretrained(encoder.name)(document.text, return_tensors="pt")
    states = AutoModel.from_pretrained(encoder.name)(**inputs).last_hidden_state[0, 1:-1]
    assert torch.allclose(encoding.tokens[-1].float(), states, atol=0.1)
    assert torch.allclose(encoding.means[1, -1].float(), states[2:].mean(0), atol=0.1)
    assert compute_token_ranges(document, encoding, [(15, 19)]).tolist() == [[3, 4]]


def test_concurrent_encoding_matches_single_document_encoding(encoder, sample):
    loaded_encoder = load_encoder(encoder)
    documents = sample.documents[:5]
    with use_thread_count(2):
        batched = loaded_encoder.encode_all(documents)
        assert torch.get_num_threads() == 2
    for document, encoding in zip(documents, batched, strict=True):
        expected = loaded_encoder.encode(document)
        torch.testing.assert_close(
            encoding.to_tensor_dict(), expected.to_tensor_dict(), atol=0.1, rtol=0
        )


def test_encoder_batches_short_documents_without_changing_vectors(encoder, monkeypatch):
    documents = [
        from_sentences("a", "", [("flood " * word_count, None)]) for word_count in range(1, 25)
    ]
    loaded_encoder = load_encoder(encoder)
    with use_thread_count(1):
        unbatched = list(map(loaded_encoder.encode, documents))
        calls = []
        run = Backbone.run
        monkeypatch.setattr(Backbone, "run", lambda *inputs: calls.append(1) or run(*inputs))
        batched = loaded_encoder.encode_all(documents)
    assert len(calls) == 2
    for actual, expected in zip(batched, unbatched, strict=True):
        torch.testing.assert_close(
            actual.to_tensor_dict(), expected.to_tensor_dict(), atol=0.05, rtol=0
        )


def test_repeated_headline_affects_last_window(encoder):
    body = [("The water rose all night. " * 4, None)] * 4
    documents = [from_sentences("a", headline, body) for headline in ("Dam bursts", "Team wins")]
    for headline in (False, True):
        loaded_encoder = Encoder(encoder.with_overrides({"window": 48, "headline": headline}))
        first, second = loaded_encoder.encode_all(documents)
        assert first.tokens.shape[1] == first.lengths.sum()
        assert torch.allclose(first.means[-1], second.means[-1], atol=0.02) != headline


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("xlnet", {"d_head": 16, "d_model": 32, "n_head": 2}),
        ("t5", {"loader": "AutoModelForTextEncoding"}),
        ("t5", {}),
        ("roberta", {"max_position_embeddings": 34}),  # two positions are reserved
    ],
)
def test_encoder_handles_long_text_with_other_architectures(
    tmp_path, make_random_encoder, family, options
):
    document = from_sentences("a", "Top", [("word " * 600, None, None)])
    encoding = Encoder(make_random_encoder(tmp_path, family, **options)).encode(document)
    assert (encoding.means.shape, encoding.tokens.shape) == ((2, 3, 32), (2, 601, 32))


def test_encoder_rejects_unequal_layer_widths_and_missing_tokenizer(tmp_path, make_random_encoder):
    projected_config = make_random_encoder(tmp_path / "a", "opt", word_embed_proj_dim=16, ffn_dim=8)
    with pytest.raises(InputError, match=r"a vector for each token in each layer.*\(\d+, 16\)"):
        Encoder(projected_config)
    config_without_tokenizer = make_random_encoder(tmp_path / "b", "bert", intermediate_size=8)
    for file in (tmp_path / "b").glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        Encoder(config_without_tokenizer)
