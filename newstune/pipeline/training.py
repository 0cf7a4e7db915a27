"""Training of the individual stages of a pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.splits import make_splits
from newstune.models.config import ModelConfig
from newstune.models.datasets import build_examples, encode_examples, filter_labelled_documents
from newstune.models.encoder.config import EncoderSpec
from newstune.models.encoder.providers import load_cached_encodings
from newstune.models.events.mentions import Mentions
from newstune.models.events.pairs import PairModel
from newstune.models.events.singletons import SingletonModel
from newstune.models.events.triggers import TriggerModel
from newstune.models.profiler.model import Profiler
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.corpus_preparation import check_content_types
from newstune.pipeline.detector_crossfit import assign_gold_chains, derive_member_seed

TRAINING_DOCUMENTS_LOCATION = "the training documents"
"""The location that error messages give for documents that were passed without a corpus."""


class StageTrainer:
    """Trains the stages of one pipeline, sharing the per-document features between them.

    Args:
        config: The configs of the stages.
        documents: The training documents.
        seed: The random seed.
        candidates: By id, the documents with detected mentions to train on instead of the gold
            ones. A document with fewer than two candidates keeps its gold mentions.
    """

    def __init__(
        self,
        config: PipelineConfig,
        documents: Sequence[Document],
        seed: int,
        candidates: Mapping[str, Document] | None,
    ) -> None:
        self._config = config
        self._documents = documents
        self._seed = seed
        self._examples_by_encoders: dict[tuple[EncoderSpec, ...], list[Mentions]] = {}
        self._documents_to_link = {document.id: document for document in documents}
        self._spurious_indices: dict[str, frozenset[int]] = {}
        for gold in documents:
            if candidates and PairModel.has_labels(config.pairs, candidates[gold.id]):
                labelled, spurious_indices = assign_gold_chains(candidates[gold.id], gold)
                self._documents_to_link[gold.id] = labelled
                self._spurious_indices[gold.id] = spurious_indices

    def train_profiler(self) -> Profiler:
        config = self._config.profiler
        training = encode_examples(Profiler, config, self._select_profiler_documents("train"))
        validation = encode_examples(Profiler, config, self._select_profiler_documents("dev"))
        return Profiler.train(config, training, validation, self._seed)

    def _select_profiler_documents(self, split: str) -> list[Document]:
        """Return the profiler's `train` documents, or the `dev` ones that select its epoch."""
        documents = filter_labelled_documents(
            Profiler, self._config.profiler, self._documents, TRAINING_DOCUMENTS_LOCATION
        )
        check_content_types(documents, TRAINING_DOCUMENTS_LOCATION)
        group_names = assign_groups(documents)
        group_count = len(set(group_names))
        if group_count < 2:
            raise InputError(
                f"{TRAINING_DOCUMENTS_LOCATION}: a profiler needs content types in at least 2 "
                f"document groups, got {group_count}. Label more documents."
            )
        splits = make_splits(group_names, ["dev"])
        return [document for document, name in zip(documents, splits, strict=True) if name == split]

    def train_pair_model(self) -> PairModel:
        config = self._config.pairs
        seeds = [
            derive_member_seed(self._seed, member) for member in range(self._config.pair_members)
        ]
        return PairModel.train_ensemble(config, self._get_examples(config), seeds)

    def train_singleton_model(self, profiler: Profiler) -> SingletonModel:
        config = self._config
        mentions = self._get_examples(config.singletons)
        if config.content_types_from and not config.profiler_from:  # as in the paper
            labelled_ids = {document.id for document in self._select_profiler_documents("train")}
            mentions = [example for example in mentions if example.document.id in labelled_ids]
        documents = filter_labelled_documents(
            PairModel,
            config.pairs,
            [example.document for example in mentions],
            TRAINING_DOCUMENTS_LOCATION,
        )

        profiles = profiler.predict(encode_examples(Profiler, profiler.config, documents))
        examples = list(zip(mentions, profiles, strict=True))
        return SingletonModel.train(config.singletons, examples, self._seed)

    def train_trigger_detector(self) -> TriggerModel:
        config = self._config.triggers
        examples = encode_examples(TriggerModel, config, self._documents)
        return TriggerModel.train(config, examples, [], self._seed)

    def _get_examples(self, config: ModelConfig) -> list[Mentions]:
        """Return cached examples, so that the pair and singleton models share their features."""
        encoders = tuple(config.get_encoders())
        if encoders not in self._examples_by_encoders:
            documents = filter_labelled_documents(
                PairModel,
                self._config.pairs,
                [*self._documents_to_link.values()],
                TRAINING_DOCUMENTS_LOCATION,
            )
            examples = build_examples(
                Mentions, config, documents, load_cached_encodings(encoders, documents)
            )
            self._examples_by_encoders[encoders] = [
                replace(
                    example, spurious=self._spurious_indices.get(example.document.id, frozenset())
                )
                for example in examples
            ]
        return self._examples_by_encoders[encoders]
