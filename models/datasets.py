"""Conversion of a corpus to model examples, cached for all configs that train on it."""

from collections.abc import Sequence
from typing import Any, Generic, Protocol, Self, TypeVar, cast

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.corpus import Corpus
from newstune.models.base import EncodedDocument, SearchableModel
from newstune.models.config import ModelConfig
from newstune.models.encoder.config import EncoderSpec
from newstune.models.encoder.providers import EncodingsByEncoder, load_cached_encodings
from newstune.models.manifest import TrainingMetadata
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import DivergenceError, TrainingMonitor, unwrap_result

# An explicit TypeVar, because mypy does not infer that `Datasets` is covariant.
_Model_co = TypeVar("_Model_co", bound=SearchableModel[Any, Any, Any], covariant=True)


class _LabelRequirement[Settings](Protocol):
    """The members of a `SearchableModel` class that are needed to filter documents."""

    @property
    def REQUIRED_LABELS(self) -> str: ...

    def has_labels(self, config: Settings, document: Document) -> bool: ...


def filter_labelled_documents[Settings](
    model_class: _LabelRequirement[Settings],
    config: Settings,
    documents: Sequence[Document],
    location: str,
) -> list[Document]:
    """Return the documents that have the labels that `model_class` needs.

    Raises:
        InputError: No document has them. The message starts with `location`.
    """
    labelled = [document for document in documents if model_class.has_labels(config, document)]
    if not labelled:
        raise InputError(f"{location}: no document has {model_class.REQUIRED_LABELS}")
    return labelled


def encode_examples[Settings: ModelConfig, Metadata: TrainingMetadata, Example: EncodedDocument](
    model_class: type[SearchableModel[Settings, Metadata, Example]],
    config: Settings,
    documents: Sequence[Document],
) -> list[Example]:
    """Return one example per document. Encodings that are not cached are computed and cached."""
    encodings = load_cached_encodings(config.get_encoders(), documents)
    return build_examples(model_class.EXAMPLE_CLASS, config, documents, encodings)


def build_examples[Example: EncodedDocument](
    example_class: type[Example],
    config: ModelConfig,
    documents: Sequence[Document],
    encodings: EncodingsByEncoder,
) -> list[Example]:
    """Pair each document with its encodings from the encoders of `config`."""
    encodings_by_encoder = [encodings[encoder] for encoder in config.get_encoders()]
    examples = []
    for document, first, *extra in zip(documents, *encodings_by_encoder, strict=True):
        examples.append(example_class(document, first, tuple(extra)))
    return examples


class Datasets(Generic[_Model_co]):  # noqa: UP046
    """The splits of one corpus as examples of one model class, and training on them."""

    def __init__(self, model_class: type[_Model_co], corpus: Corpus) -> None:
        self.model_class = model_class
        self.corpus = corpus
        self._encodings: dict[str | None, EncodingsByEncoder] = {}  # by split
        self._examples: dict[
            tuple[tuple[EncoderSpec, ...], str | None], Sequence[EncodedDocument]
        ] = {}

    def get_documents(self, config: ModelConfig, split: str | None) -> list[Document]:
        """Return the labelled documents of `split`, or of the whole corpus if it is None."""
        corpus = self.corpus
        documents = corpus.documents if split is None else corpus.split(split)
        location = corpus.name if split is None else f"{corpus.name}, {split}"
        return filter_labelled_documents(self.model_class, config, documents, location)

    def get_examples[Settings: ModelConfig, Metadata: TrainingMetadata, Example: EncodedDocument](
        self: Datasets[SearchableModel[Settings, Metadata, Example]],
        config: Settings,
        split: str | None,
    ) -> list[Example]:
        """Return the examples for `get_documents(config, split)`. The result is cached."""
        encoders = tuple(config.get_encoders())
        if (encoders, split) not in self._examples:
            documents = self.get_documents(config, split)
            encodings = self._encodings.setdefault(split, {})
            encodings |= load_cached_encodings(
                [encoder for encoder in encoders if encoder not in encodings], documents
            )
            examples = build_examples(self.model_class.EXAMPLE_CLASS, config, documents, encodings)
            self._examples[encoders, split] = examples
        return cast("list[Example]", self._examples[encoders, split])

    def clear_cache(self) -> None:
        """Release the cached examples and their GPU memory."""
        self._encodings.clear()
        self._examples.clear()

    def train(
        self, config: ModelConfig, seed: int, monitor: TrainingMonitor | None = None
    ) -> _Model_co:
        """Train on the `train` split and select the epoch on `dev`.

        A corpus without splits is used entirely for training.

        Raises:
            DivergenceError: The loss is not finite.
        """
        (result,) = self.train_stack([TrainingRun(config, seed, monitor or TrainingMonitor())])
        return unwrap_result(result)

    def train_stack(self, stack: Sequence[TrainingRun]) -> list[_Model_co | DivergenceError]:
        """Like `train`, for several runs whose configs have the same `get_stack_key()`.

        Returns:
            For each run, the model or its `DivergenceError`.
        """
        has_splits = bool(self.corpus.splits)
        train_examples = self.get_examples(stack[0].config, "train" if has_splits else None)
        validation_examples = self.get_examples(stack[0].config, "dev") if has_splits else []
        pinned_runs = [run._replace(config=run.config.pin_revisions()) for run in stack]
        results = self.model_class.train_stack(pinned_runs, train_examples, validation_examples)
        for result in results:
            if not isinstance(result, DivergenceError):
                self.record_provenance(result, validation_examples)
        return results

    def record_provenance(
        self, model: SearchableModel[Any, Any, Any], validation_examples: Sequence[EncodedDocument]
    ) -> None:
        """Record the corpus and the validation documents in the model's metadata."""
        model.update_metadata(
            corpus=self.corpus.name,
            corpus_hash=self.corpus.digest,
            chosen_on=tuple(sorted({example.fingerprint for example in validation_examples})),
            held_out=bool(self.corpus.splits),
        )

    def __reduce__(self) -> tuple[type[Self], tuple[type[_Model_co], Corpus]]:
        """Pickle without the examples: each process memory-maps the encodings from disk."""
        _ = self.corpus.digest  # cache the digest on the corpus, so workers do not recompute it
        return type(self), (self.model_class, self.corpus)
