"""Tests of the singleton classifier."""

import numpy as np
import pytest

from newstune.models.events.config import SingletonConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.singletons import SingletonModel
from newstune.models.profiler.config import ProfilerConfig


@pytest.mark.parametrize("variant", ["light", "paper"])
def test_singleton_model_fits_training_data(variant, profiler_datasets, encoder):
    profiler_config = ProfilerConfig(encoder=encoder, epochs=2)
    examples = profiler_datasets.get_examples(profiler_config, "train")
    profiler_outputs = profiler_datasets.train(profiler_config, 0).predict(examples)
    documents = [Mentions(example.document, example.encoding) for example in examples]
    training = list(zip(documents, profiler_outputs, strict=True))
    config = SingletonConfig(
        variant=variant, encoder=encoder, width=16, learning_rate=3e-3, batch_size=1
    )
    model = SingletonModel.train(config, training, 0)

    predicted = []
    gold = []
    for mentions, profiler_output in training:
        predicted.extend(model.predict_probabilities(mentions, profiler_output) > 0.5)
        chains = [mention.chain for mention in mentions.mentions]
        gold += [chains.count(chain) == 1 for chain in chains]
    assert np.mean(np.equal(predicted, gold)) > 0.8  # 54% are singletons
