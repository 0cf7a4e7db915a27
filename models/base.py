"""Base classes of all models: config, training metadata, networks and serialization."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.registry import require_plugins
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint
from newstune.models.config import ModelConfig
from newstune.models.encoder.encoding import Encoding
from newstune.models.manifest import ModelManifest, SerializedModel, TrainingMetadata
from newstune.models.nn.device import get_default_device
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import DivergenceError, Scores, TrainingMonitor
from newstune.models.storage import find_model_directory, read_manifest, read_weights


@dataclass(frozen=True)
class EncodedDocument:
    """A document together with its encoder output.

    Each model type has a subclass that adds its input features. They are computed lazily and shared
    by every config that trains on the document.
    """

    document: Document
    encoding: Encoding
    extra: tuple[Encoding, ...] = ()  # encodings from `config.extra_encoders`

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.document)


class Model[Settings: ModelConfig, Metadata: TrainingMetadata]:
    """A trained model: one network, or an ensemble of networks trained with different seeds.

    Attributes:
        KIND: The model type, as stored under `kind` in `model.json`.
        CONFIG_CLASS: The class of `config`.
        METADATA_CLASS: The class of `metadata`.
        metadata: Values derived from the training data that `build_network` needs, such as input
            sizes and labels.
        training_fingerprints: Fingerprints of the training documents, used to detect evaluation on
            training data.
        members: The networks. A subclass narrows the element type to the one that it builds.
    """

    KIND: ClassVar[str]
    CONFIG_CLASS: type[Settings]
    METADATA_CLASS: type[Metadata]

    def __init__(
        self, config: Settings, metadata: Metadata, training_fingerprints: Iterable[str]
    ) -> None:
        self.config = config
        self.metadata = metadata
        self.training_fingerprints = frozenset(training_fingerprints)
        self.members: Sequence[nn.Module] = ()

    def build_network(self) -> nn.Module:
        """Return an untrained network."""
        raise NotImplementedError

    def update_metadata(self, **fields: object) -> None:
        """Replace the given fields of `metadata`."""
        self.metadata = self.metadata.model_copy(update=fields)

    def add_member[Member: nn.Module](
        self, seed: int, build_network: Callable[[], Member]
    ) -> Member:
        """Seed torch, build an untrained network, append it to `members` and return it."""
        torch.manual_seed(seed)
        self.update_metadata(seeds=(seed,), threads=torch.get_num_threads())
        member = build_network()
        self.members = (*self.members, member)
        return member

    @property
    def used_fingerprints(self) -> frozenset[str]:
        """Fingerprints of the documents used for training or for epoch and config selection."""
        return self.training_fingerprints.union(self.metadata.chosen_on)

    def find_training_overlap(self, documents: Sequence[Document]) -> list[str]:
        """Return the ids of those `documents` that are in this model's training data."""
        return [
            document.id
            for document in documents
            if compute_fingerprint(document) in self.training_fingerprints
        ]

    def serialize(self) -> SerializedModel:
        """Return the manifest and the weights in safetensors format."""
        manifest = ModelManifest(
            plugins=self.config.get_required_plugins(),
            config=self.config,
            members=len(self.members),
            facts=self.metadata,
            seen=tuple(sorted(self.training_fingerprints)),
        )
        state = nn.ModuleList(self.members).state_dict()
        tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in state.items()}
        return SerializedModel(self.KIND, manifest, safetensors.torch.save(tensors))

    def save(self, directory: Path) -> None:
        """Write `model.json` and `weights.safetensors` to `directory`."""
        self.serialize().save(directory)

    @classmethod
    def deserialize(cls, serialized: SerializedModel, location: object = "model") -> Self:
        """Rebuild a model on the default device, in evaluation mode.

        Args:
            serialized: The result of `serialize` or `read_serialized`.
            location: The origin of the model, for error messages.

        Raises:
            InputError: The weights are corrupt or do not match the config.
        """
        manifest = serialized.manifest
        assert isinstance(manifest.config, cls.CONFIG_CLASS)
        assert isinstance(manifest.facts, cls.METADATA_CLASS)
        model = cls(manifest.config, manifest.facts, manifest.seen)
        try:
            members = nn.ModuleList(model.build_network() for _ in range(manifest.members))
            members.load_state_dict(safetensors.torch.load(serialized.weights))
        except (RuntimeError, SafetensorError) as error:
            raise InputError(f"{location}: the model is damaged: {str(error)[:200]}") from None
        members.to(get_default_device()).eval()
        model.members = tuple(members)
        return model

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the model from a model directory or a search directory."""
        return cls.deserialize(cls.read_serialized(directory), find_model_directory(directory))

    @classmethod
    def read_serialized(cls, directory: Path) -> SerializedModel:
        """Read and validate the files of a model without building its networks.

        Raises:
            InputError: `directory` has no valid model of type `KIND`, or a required plugin is not
                installed.
        """
        content = read_manifest(directory, cls.KIND)
        directory = find_model_directory(directory)
        weights = read_weights(directory, content)
        require_plugins(content.get("plugins"), ["profiler_variants", "pair_features"], directory)
        error_prefix = f"{directory}: the model is damaged"
        fields = {
            "config": cls.CONFIG_CLASS.parse(
                content.get("config"), directory, base_directory=directory
            ),
            "facts": cls.METADATA_CLASS.parse(
                content.get("facts"), error_prefix, base_directory=directory
            ),
            "members": content.get("members"),
            "seen": content.get("seen"),
        }
        manifest = ModelManifest.parse(fields, error_prefix)
        return SerializedModel(cls.KIND, manifest, weights)

    @classmethod
    def build_ensemble(cls, models: Sequence[Self]) -> Self:
        """Combine models with equal config and metadata. Their probabilities are averaged."""
        seeds: list[int] = []
        members: list[nn.Module] = []
        for model in models:
            seeds.extend(model.metadata.seeds)
            members.extend(model.members)
        fingerprints = frozenset[str]().union(*(model.training_fingerprints for model in models))
        ensemble = cls(models[0].config, models[0].metadata, fingerprints)
        ensemble.update_metadata(seeds=tuple(seeds))
        ensemble.members = tuple(members)
        return ensemble


class SearchableModel[Settings: ModelConfig, Metadata: TrainingMetadata, Example: EncodedDocument](
    Model[Settings, Metadata]
):
    """A model whose only inputs are documents and their encodings.

    Attributes:
        REQUIRED_LABELS: Description of the annotation that training needs, for error messages.
        EXAMPLE_CLASS: The class that represents one input document.
    """

    REQUIRED_LABELS: ClassVar[str]
    EXAMPLE_CLASS: type[Example]

    @classmethod
    def prepare_corpus(cls, corpus: Corpus) -> Corpus:
        """Return `corpus` with the splits that this model uses for training and selection."""
        return corpus.with_splits()

    @classmethod
    def has_labels(cls, config: Settings, document: Document) -> bool:
        """Return whether `document` has the labels needed for training and scoring."""
        raise NotImplementedError

    @classmethod
    def train(
        cls,
        config: Settings,
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
        seed: int,
        monitor: TrainingMonitor | None = None,
    ) -> Self:
        """Train one network.

        Args:
            config: The model's hyperparameters.
            train_examples: The training data.
            validation_examples: If not empty, the epoch with the best score on them is kept.
            seed: The random seed.
            monitor: Receives the scores of each epoch and may stop training early.

        Raises:
            DivergenceError: The loss is not finite.
        """
        raise NotImplementedError

    @classmethod
    def train_stack(
        cls,
        stack: Sequence[TrainingRun],
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
    ) -> list[Self | DivergenceError]:
        """Train several runs whose configs have the same `get_stack_key()`.

        Returns:
            For each run, the model or its `DivergenceError`. A diverging run does not affect the
                others.
        """
        results: list[Self | DivergenceError] = []
        for config, seed, monitor in stack:
            assert isinstance(config, cls.CONFIG_CLASS)
            try:
                results.append(
                    cls.train(config, train_examples, validation_examples, seed, monitor)
                )
            except DivergenceError as error:
                results.append(error)
        return results

    def annotate(self, examples: Sequence[Example]) -> list[Document]:
        """Return copies of the examples' documents with this model's predictions."""
        raise NotImplementedError

    def compute_scores(self, examples: Sequence[Example]) -> Scores:
        """Predict `examples` and return the evaluation metrics, in percent."""
        raise NotImplementedError
