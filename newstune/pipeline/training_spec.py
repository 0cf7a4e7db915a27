"""The records that reproduce a trained model: a training spec, or a reference to a saved model."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from newstune.core.config import OMIT_EMPTY, Config
from newstune.storage.paths import CorpusName, LocalPath


class TrainingSpec(Config):
    """The corpus, seeds and thread count that a model is trained with.

    Attributes:
        corpus: The name of a public corpus, or a path.
        corpus_hash: The expected hash of the corpus.
        held_out: Whether to generate splits for a corpus that has none. Otherwise a pair model is
            trained on all of it.
        seeds: The random seeds. Several seeds give an ensemble.
        threads: The number of CPU threads, which affects floating-point sums.
    """

    corpus: CorpusName
    corpus_hash: Annotated[str | None, OMIT_EMPTY] = None
    held_out: bool = Field(False, exclude_if=lambda held_out: not held_out)
    seeds: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    threads: PositiveInt = 1


class PretrainedModelRef(Config):
    """A saved model that is copied instead of retrained, such as a stage of another pipeline.

    Attributes:
        model: The model directory.
        weights_hash: The expected SHA-256 hash of its weights file.
    """

    model: LocalPath
    weights_hash: str | None = None
