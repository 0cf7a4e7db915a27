"""Fixtures for the model tests."""

from dataclasses import replace

import pytest
import torch

from newstune import Mention
from newstune.corpus.document_builder import from_sentences
from newstune.models.datasets import Datasets
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pairs import PairModel
from newstune.models.profiler.model import Profiler


@pytest.fixture(scope="session")
def profiler_datasets(sample):
    return Datasets(Profiler, sample)


@pytest.fixture(scope="session")
def pair_datasets(sample):
    return Datasets(PairModel, sample)


@pytest.fixture
def make_mentions(encoder):
    """Return a function that encodes sentences, with a singleton mention for each trigger."""

    def encode_sentences(lines, triggers):
        document = from_sentences("story", "", [(line, None, None) for line in lines])
        mentions = []
        for chain, trigger in enumerate(triggers):
            start = document.text.index(trigger)
            mentions.append(Mention(((start, start + len(trigger)),), chain))
        document = replace(document, mentions=tuple(mentions))
        (encoding,) = EncoderCache(encoder).load([document])
        return Mentions(document, encoding)

    return encode_sentences


@pytest.fixture
def story_mentions(make_mentions):
    """Three mentions without event types: killed, attack and murdered."""
    lines = [
        "Rebels killed two guards in Paris during the attack.",
        "They murdered two guards in France.",
    ]
    return make_mentions(lines, ["killed", "attack", "murdered"])


@pytest.fixture(scope="session")
def make_random_encoder(encoder):
    """Return a function that saves a tiny, randomly initialized encoder to a directory."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder.name, model_max_length=10**9)

    def save_encoder(directory, family, loader="AutoModel", layers=2, **options):
        tokenizer.save_pretrained(directory)
        sizes = {"hidden_size": 32, "num_hidden_layers": layers, "num_attention_heads": 2}
        config = transformers.AutoConfig.for_model(
            family, vocab_size=len(tokenizer), **sizes, **options
        )
        torch.manual_seed(0)
        getattr(transformers, loader).from_config(config).save_pretrained(directory)
        return EncoderConfig(name=str(directory))

    return save_encoder


@pytest.fixture(scope="session")
def tiny_encoder(make_random_encoder, tmp_path_factory):
    """A random two-layer BERT, which encodes and fine-tunes much faster than `encoder`."""
    directory = tmp_path_factory.mktemp("tiny_encoder")
    return make_random_encoder(directory, "bert", intermediate_size=16).pin_revision()
