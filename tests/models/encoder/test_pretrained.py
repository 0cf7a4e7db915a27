"""Tests of encoders with an oversized tokenizer, only `spm.model`, or only pickled weights."""

import shlex
import shutil
import sys

import pytest
import safetensors.torch
import sentencepiece
import torch
import transformers
from huggingface_hub import constants

from newstune import InputError
from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.frozen import Encoder

DOCUMENT = from_sentences("a", "Levee fails", [("The river flooded <extra> farms.", None, None)])


@pytest.fixture
def bert_directory(tmp_path, make_random_encoder):
    directory = tmp_path / "it's a bert"
    make_random_encoder(directory, "bert", intermediate_size=8)
    return directory


def add_tokens(directory, tokens, special):
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    assert tokenizer.add_tokens(tokens, special_tokens=special) == len(tokens)
    tokenizer.save_pretrained(directory)


def test_encoder_rejects_token_without_embedding(bert_directory):
    add_tokens(bert_directory, ["floodplainish"], special=False)
    with pytest.raises(InputError, match=r"30523 tokens.* 30522 embeddings.*'floodplainish'"):
        Encoder(EncoderConfig(name=str(bert_directory)))


def test_encoder_accepts_unused_special_token_without_embedding(bert_directory):
    config = EncoderConfig(name=str(bert_directory))
    expected = Encoder(config).encode(DOCUMENT)
    add_tokens(bert_directory, ["<extra>"], special=True)
    assert torch.equal(Encoder(config).encode(DOCUMENT).tokens, expected.tokens)


def test_encoder_loads_tokenizer_from_spm_model_only(tmp_path, make_random_encoder, sample):
    config = make_random_encoder(tmp_path, "deberta-v2", intermediate_size=8)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(
            "\n".join(document.text for document in sample.documents[:9]).splitlines()
        ),
        model_prefix=str(tmp_path / "spm"),
        vocab_size=300,
        control_symbols=["[PAD]", "[CLS]", "[SEP]", "[MASK]"],
        unk_piece="[UNK]",
        num_threads=1,
        minloglevel=2,
    )
    reference = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model"))
    lines = ["Levee fails", "The river flooded three farms."]
    encoding = Encoder(config).encode(from_sentences("a", lines[0], [(lines[1], None, None)]))
    assert encoding.lengths.tolist() == [len(reference.encode(line)) for line in lines]


@pytest.mark.parametrize("source", ["directory", "hub"])
def test_command_in_error_message_converts_pickled_weights(
    bert_directory, tmp_path, monkeypatch, source
):
    config = EncoderConfig(name=str(bert_directory))
    expected = Encoder(config).encode(DOCUMENT)
    weights_path = bert_directory / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights_path), bert_directory / "pytorch_model.bin")
    weights_path.unlink()
    if source == "hub":
        config = EncoderConfig(name="owner/bert", revision="1" * 40)
        shutil.move(bert_directory, tmp_path / "hub/models--owner--bert/snapshots" / ("1" * 40))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)

    with pytest.raises(InputError, match=r"only in pytorch_model\.bin") as raised:
        Encoder(config)
    # The program runs in this process, since importing transformers takes seconds.
    variable, python, *arguments = shlex.split(str(raised.value).splitlines()[-1])
    assert python == sys.executable
    monkeypatch.setenv(*variable.split("="))
    program = arguments.pop(1)
    monkeypatch.setattr(sys, "argv", arguments)
    exec(program, {})

    converted = Encoder(EncoderConfig(name=arguments[-1]).pin_revision())
    assert torch.equal(converted.encode(DOCUMENT).tokens, expected.tokens)


def test_error_for_missing_weights_has_no_conversion_command(bert_directory):
    (bert_directory / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"no file named model\.safetensors"):
        Encoder(EncoderConfig(name=str(bert_directory)))
