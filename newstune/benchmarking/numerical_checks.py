"""Checks that this machine's optimized code paths agree with float32 on its CPU.

Each kind of model is trained as a search would train it. It then predicts twice: normally, and with
its encoder and weights reloaded under `use_reference_kernels`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike

from newstune.core.document import Document
from newstune.corpus.corpus import Corpus
from newstune.models.base import EncodedDocument
from newstune.models.datasets import Datasets, build_examples
from newstune.models.encoder.config import EncoderConfig, EncoderSpec
from newstune.models.encoder.providers import EncodingsByEncoder, InMemoryEncoders
from newstune.models.events.config import DEFAULT_FEATURE_GROUPS, PairConfig, TriggerConfig
from newstune.models.events.detector_base import DetectorInput
from newstune.models.events.mentions import Mentions
from newstune.models.events.pairs import PairModel
from newstune.models.events.singletons import SingletonModel
from newstune.models.events.triggers import TriggerModel
from newstune.models.nn.device import use_reference_kernels
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import TrainingMonitor, unwrap_result
from newstune.models.profiler.classifier import ProfilerOutput
from newstune.models.profiler.config import EnsembleMember, ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.variants import PROFILER_VARIANTS
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.stages import Stage

_TOLERANCE = 0.05  # for probabilities and vectors, which bfloat16 changes by about 0.01
_DECISION_TOLERANCE = 0.25  # rounding can flip a near-tied discrete decision
_SHORT_TRAINING_CONFIG = {"width": 32, "epochs": 2, "batch_size": 4, "learning_rate": 2e-3}
_STACK_SIZE = 3


@dataclass(frozen=True)
class NumericalCheck:
    """The result of one check. Its fields are keys of `newstune benchmark --json`.

    Attributes:
        name: The model or component that was checked.
        difference: The norm of the difference between the two results, divided by the norm of the
            reference, or by 1 if that is larger.
        limit: The largest `difference` that passes.
    """

    name: str
    difference: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.limit


def compare_to_reference(
    name: str, actual: ArrayLike, reference: ArrayLike, tolerance: float = _TOLERANCE
) -> NumericalCheck:
    """Check that the relative difference of `actual` from `reference` is within `tolerance`."""
    expected = np.asarray(reference, float)
    difference = np.linalg.norm(np.asarray(actual, float) - expected)
    return NumericalCheck(
        name, float(difference) / max(float(np.linalg.norm(expected)), 1), tolerance
    )


class _ModelRunner:
    """Runs models on a fixed set of documents, which it encodes once for each encoder."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._encodings: EncodingsByEncoder = {}

    def _encode(self, encoders: Sequence[EncoderSpec]) -> EncodingsByEncoder:
        new_encoders = [encoder for encoder in encoders if encoder not in self._encodings]
        self._encodings |= InMemoryEncoders()(new_encoders, self._documents)
        return self._encodings

    def _build_examples[AnyExample: EncodedDocument](
        self, example_class: type[AnyExample], model: Stage
    ) -> list[AnyExample]:
        encodings = self._encode(model.config.get_encoders())
        return build_examples(example_class, model.config, self._documents, encodings)

    def encode_tokens(self, encoder: EncoderSpec) -> ArrayLike:
        return torch.cat([encoding.tokens for encoding in self._encode([encoder])[encoder]], 1)

    def _predict_profiles(self, model: Profiler) -> list[ProfilerOutput]:
        return model.predict(self._build_examples(Example, model))

    def predict_labels(self, model: Profiler) -> ArrayLike:
        return torch.cat([profile.probabilities for profile in self._predict_profiles(model)])

    def predict_pairs(self, model: PairModel) -> ArrayLike:
        examples = self._build_examples(Mentions, model)
        return np.concatenate(
            [model.predict_probabilities(example).ravel() for example in examples]
        )

    def predict_singletons(self, model: SingletonModel, profiler: Profiler) -> ArrayLike:
        examples = self._build_examples(Mentions, model)
        profiles = self._predict_profiles(profiler)
        probabilities = map(model.predict_probabilities, examples, profiles, strict=True)
        return np.concatenate(list(probabilities))

    def predict_triggers(self, model: TriggerModel) -> ArrayLike:
        """Return the span or tag probabilities, and a joint model's pair probabilities."""
        probabilities = []
        for example in self._build_examples(DetectorInput, model):
            probabilities.append(model.predict_probabilities(example).mentions.numpy().ravel())
            coreference = model.predict_coreference(example, example.document)
            if coreference is not None:
                probabilities.append(coreference.ravel())
        return np.concatenate(probabilities)


def run_checks(corpus: Corpus, encoder: EncoderConfig) -> Iterator[NumericalCheck]:
    """Yield the checks of the encoder, of each kind of model, and of stacked training."""
    documents = corpus.split("test")
    optimized_runner = _ModelRunner(documents)
    reference_runner = _ModelRunner(documents)

    def run_check(
        name: str, predict: Callable[..., ArrayLike], *models: Stage, tolerance: float = _TOLERANCE
    ) -> NumericalCheck:
        result = predict(optimized_runner, *models)
        with use_reference_kernels():
            copies = [type(model).deserialize(model.serialize()) for model in models]
            return compare_to_reference(name, result, predict(reference_runner, *copies), tolerance)

    yield run_check("encoder", partial(_ModelRunner.encode_tokens, encoder=EncoderSpec(encoder)))
    stages = {stage: {"encoder": encoder, "epochs": 2} for stage in PipelineConfig().get_stages()}
    pipeline = Pipeline.train(
        PipelineConfig.parse(stages, "benchmark"), corpus.split("train"), with_triggers=False
    )
    yield run_check("pairs", _ModelRunner.predict_pairs, pipeline.pairs)
    yield run_check(
        "singletons", _ModelRunner.predict_singletons, pipeline.singletons, pipeline.profiler
    )
    for name, pair_config in _build_pair_configs(encoder).items():
        pair_model = Datasets(PairModel, corpus).train(pair_config, 0)
        yield run_check(f"pairs: {name}", _ModelRunner.predict_pairs, pair_model)
    for name, detector_config in _build_detector_configs(encoder).items():
        detector = Datasets(TriggerModel, corpus).train(detector_config, 0)
        yield run_check(f"triggers: {name}", _ModelRunner.predict_triggers, detector)

    datasets = Datasets(Profiler, corpus)
    for name, config in _build_profiler_configs(encoder).items():
        tolerance = (
            _TOLERANCE if config.variant_spec.decoder == "softmax" else 2 * _DECISION_TOLERANCE
        )
        yield run_check(
            f"profiler: {name}",
            _ModelRunner.predict_labels,
            datasets.train(config, 0),
            tolerance=tolerance,
        )

    config = ProfilerConfig.parse({"encoder": encoder, **_SHORT_TRAINING_CONFIG}, "benchmark")
    stack = [TrainingRun(config, seed, TrainingMonitor()) for seed in range(_STACK_SIZE)]
    stacked_output = optimized_runner.predict_labels(unwrap_result(datasets.train_stack(stack)[-1]))
    with use_reference_kernels():
        unstacked_output = reference_runner.predict_labels(
            Datasets(Profiler, corpus).train(config, stack[-1].seed)
        )
    yield compare_to_reference(
        "a seed trained in a stack, against alone", stacked_output, unstacked_output
    )


def _build_pair_configs(encoder: EncoderConfig) -> dict[str, PairConfig]:
    base_config = PairConfig(encoder=encoder, epochs=2, singleton_weight=1)
    combined_overrides = {
        "extra_encoders": [encoder.with_overrides({"window": 64})],
        "features": [*DEFAULT_FEATURE_GROUPS, "attention"],
    }
    return {
        "two encoders and attention": base_config.with_overrides(combined_overrides),
        "trained layers": base_config.with_overrides({"encoder.trained_layers": 1}),
    }


def _build_detector_configs(encoder: EncoderConfig) -> dict[str, TriggerConfig]:
    base_config = TriggerConfig(encoder=encoder, epochs=2)
    return {
        "spans": base_config,
        "tags": base_config.with_overrides({"variant": "tags"}),
        "joint": base_config.with_overrides({"variant": "joint", "encoder.trained_layers": 1}),
    }


def _build_profiler_configs(encoder: EncoderConfig) -> dict[str, ProfilerConfig]:
    overrides_by_name: dict[str, dict[str, object]] = {}
    for variant in PROFILER_VARIANTS.built_in:
        if variant != "svm":  # the SVM has no optimized path
            overrides_by_name[variant] = {"variant": variant}
    overrides_by_name["wide LSTM"] = {"variant": "document_encoding", "width": 128}
    overrides_by_name["two encoders"] = {"extra_encoders": [encoder.with_overrides({"window": 64})]}
    overrides_by_name["trained layers"] = {
        "encoder": encoder.with_overrides({"trained_layers": 1, "headline": True})
    }
    configs = {}
    for name, overrides in overrides_by_name.items():
        configs[name] = ProfilerConfig.parse(
            {"encoder": encoder, **_SHORT_TRAINING_CONFIG, **overrides}, "benchmark"
        )
    members = [EnsembleMember(config=configs[name]) for name in ("pooled", "two encoders")]
    return configs | {"ensemble": ProfilerConfig.from_ensemble_members(members)}
