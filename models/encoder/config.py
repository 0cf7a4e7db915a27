"""The encoder config, and pinning of its revision."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import (
    Field,
    NonNegativeInt,
    SerializationInfo,
    ValidationInfo,
    field_serializer,
    model_validator,
)

from newstune.core.config import Config
from newstune.models.encoder.revisions import (
    EncoderError,
    compute_directory_revision,
    find_encoder_directory,
    is_directory_revision,
    resolve_hub_commit,
)
from newstune.storage.paths import get_base_directory, to_portable_path

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_OUTPUT_LAYER_COUNT = 4
_COMMIT_PATTERN = re.compile("[0-9a-f]{40}")


class EncoderConfig(Config):
    """A pretrained `transformers` encoder.

    Attributes:
        name: A model name on the Hugging Face Hub, or a local directory.
        revision: A Hub commit, or the hash of the directory's files. It is set on first use.
        layers: The indices of the layers whose token vectors are used. The default is four evenly
            spaced layers.
        window: The maximum number of tokens in one encoder input.
        headline: Whether to start each window with the headline, or with the first sentence if
            there is no headline.
        trained_layers: The number of top layers that are fine-tuned with the model. `all` includes
            the embeddings.
    """

    name: str = "FacebookAI/roberta-base"
    revision: str | None = None
    layers: tuple[NonNegativeInt, ...] | None = Field(None, min_length=1)
    window: int = Field(512, ge=16)
    headline: bool = False
    trained_layers: NonNegativeInt | Literal["all"] = 0

    @property
    def hub_revision(self) -> str | None:
        """The revision to request from the Hub, or None for a local directory."""
        return None if Path(self.name).is_dir() else self.revision

    def to_frozen(self) -> Self:
        """Return a copy with no trainable layers."""
        return self.model_copy(update={"trained_layers": 0})

    def pin_revision(self) -> Self:
        """Return a copy with an immutable revision: a Hub commit or a directory hash.

        Raises:
            EncoderError: The revision cannot be resolved, or the directory differs from the
                revision that is already pinned.
        """
        if _COMMIT_PATTERN.fullmatch(self.revision or ""):
            return self
        self.check_directory_exists()
        directory = Path(self.name)
        if not directory.is_dir():
            return self.with_overrides({"revision": resolve_hub_commit(self.name, self.revision)})
        revision = compute_directory_revision(directory)
        if self.revision not in (None, revision):
            raise EncoderError(
                f"{self.name}: the encoder's files have changed since it was pinned: expected "
                f"revision {self.revision}, got {revision}. Restore the original files."
            )
        return self.with_overrides({"name": str(directory.resolve()), "revision": revision})

    def check_directory_exists(self) -> None:
        """Reject a pinned directory that is missing, so its path is not looked up on the Hub."""
        if is_directory_revision(self.revision) and not Path(self.name).is_dir():
            raise EncoderError(
                f"The encoder directory {self.name} is missing, or its files have changed since it "
                "was pinned. Put a copy next to the export, in one of its parent directories, in "
                "the current directory, or in $NEWSTUNE_DATA."
            )

    @field_serializer("name")
    def _serialize_name(self, name: str, info: SerializationInfo) -> str:
        base_directory = get_base_directory(info)
        if base_directory and is_directory_revision(self.revision):
            return to_portable_path(name, base_directory)
        return name

    @model_validator(mode="before")
    @classmethod
    def _resolve_stored_directory(cls, raw_config: object, info: ValidationInfo) -> object:
        base_directory = get_base_directory(info)
        if base_directory is None or not isinstance(raw_config, Mapping):
            return raw_config
        name = raw_config.get("name")
        revision = raw_config.get("revision")
        if not isinstance(name, str) or not is_directory_revision(revision):
            return raw_config
        directory = find_encoder_directory(name, str(revision), base_directory)
        return {**raw_config, "name": str(directory)} if directory else raw_config


class CompactCacheSpec(NamedTuple):
    """The subset of an encoder's output that a profiler uses, with one vector per token.

    Attributes:
        token_layer: The output layer that provides the token vectors, counted from the top (1).
            None uses the mean of all output layers.
        has_means: Whether the segment means are needed. If not, the layers above `token_layer` are
            skipped.
    """

    token_layer: int | None = None
    has_means: bool = True


class EncoderSpec(NamedTuple):
    """An encoder config and the subset of its output that a model needs (None for all)."""

    config: EncoderConfig
    compact: CompactCacheSpec | None = None
