"""The schema of `model.json`, and a serialized model that can be handled without torch."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import SerializeAsAny

from newstune.core.config import Config
from newstune.core.registry import PluginRequirements
from newstune.models.config import ModelConfig
from newstune.models.storage import (
    CHECKSUM_KEY,
    WEIGHTS_FILENAME,
    compute_checksum,
    publish_model,
    write_manifest,
)
from newstune.storage.paths import CorpusName
from newstune.storage.publishing import get_published_path


class TrainingMetadata(Config):
    """Metadata of a training run. Each model type adds fields such as input sizes and labels.

    Attributes:
        seeds: The random seed of each member.
        threads: The number of torch threads used for training.
        corpus: The training corpus. None for a stage that was trained as part of a pipeline.
        corpus_hash: The digest of that corpus.
        held_out: Whether the corpus had splits, so that some documents were not used for training.
        chosen_on: Fingerprints of the documents used to select the epoch and the config.
    """

    seeds: tuple[int, ...] = ()
    threads: int = 1
    corpus: CorpusName | None = None
    corpus_hash: str | None = None
    held_out: bool = False
    chosen_on: tuple[str, ...] = ()


class ModelManifest(Config):
    """The content of `model.json`, except for its format version and kind.

    Attributes:
        plugins: The plugins that the config requires.
        config: The model's config.
        members: The number of networks; more than one for an ensemble.
        facts: The training metadata.
        seen: Fingerprints of the training documents.
    """

    plugins: PluginRequirements = {}
    config: SerializeAsAny[ModelConfig]
    members: int
    facts: SerializeAsAny[TrainingMetadata]
    seen: tuple[str, ...]


@dataclass(frozen=True)
class SerializedModel:
    """The manifest and weights of a trained model, as sent from a worker to the driver."""

    kind: str
    manifest: ModelManifest
    weights: bytes

    def save(self, directory: Path) -> None:
        """Write `model.json` and `weights.safetensors` to `directory` atomically."""
        with publish_model(directory) as staging_directory:
            self.write_files(staging_directory, base_directory=get_published_path(directory))

    def write_files(self, staging_directory: Path, base_directory: Path) -> None:
        """Write both files to `staging_directory`, with paths relative to `base_directory`.

        The caller then moves the files to `base_directory`.
        """
        content = {
            CHECKSUM_KEY: compute_checksum(self.weights),
            **self.manifest.dump(base_directory=base_directory),
        }
        write_manifest(staging_directory, self.kind, content)
        (staging_directory / WEIGHTS_FILENAME).write_bytes(self.weights)
