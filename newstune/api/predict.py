"""`load` and `Predictor`, which annotate articles with an exported model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, overload

from newstune.api.model_uri import Location, resolve_local_path
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.articles.article import (
    Article,
    build_article_from_document,
    build_article_from_text,
)
from newstune.corpus.articles.input_files import read_articles
from newstune.models.base import SearchableModel
from newstune.models.datasets import build_examples
from newstune.models.encoder.providers import InMemoryEncoders
from newstune.models.encoder.revisions import EncoderError
from newstune.models.nn.device import get_default_device
from newstune.models.storage import find_model_directory, read_manifest

_BATCH_SIZE_BY_DEVICE = {"cpu": 16, "cuda": 64}  # in articles
_CLUSTER_BATCH_SIZE = 8
_MAX_BATCH_CHARACTERS = 200_000  # about 300 MB of encoder output


def load(model: Location) -> Predictor:
    r"""Load an exported model for prediction.

    Args:
        model: A model directory, a search directory or a `runs:/ID/model` URI.

    Returns:
        A `Predictor` for the model.

    Raises:
        InputError: If `model` contains no readable model.

    Example:
        >>> document = newstune.load("runs/all-sample").predict("Dam bursts\nThe dam burst today.")
        >>> [sentence.content_type for sentence in document.sentences]
    """
    return Predictor(find_model_directory(resolve_local_path(model)))


class Predictor:
    """Annotates texts, documents and files with an exported model. `load` creates one.

    Args:
        folder: The directory that contains the model's `model.json`.

    Attributes:
        folder: The model directory.
        kind: The kind of model. A `profiler` labels sentences. A `pipeline` also predicts mentions,
            chains and subevents. A `triggers` model only detects mentions, and a `pairs` model
            links the mentions that a document already has.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kind = str(read_manifest(folder, "profiler", "pairs", "triggers", "pipeline")["kind"])
        self._annotate = _load_annotator(self.kind, folder)
        self._batch_size = _BATCH_SIZE_BY_DEVICE[get_default_device().type]

    @overload
    def predict(self, article: str | Document, *, headline: bool = True) -> Document: ...  # type: ignore[overload-overlap]

    @overload
    def predict(
        self, article: Iterable[str | Document], *, headline: bool = True
    ) -> list[Document]: ...

    def predict(
        self, article: str | Document | Iterable[str | Document], *, headline: bool = True
    ) -> Document | list[Document]:
        """Annotate a text, a document, or a list of them.

        A document keeps its sentence boundaries, and its mentions if it has any.

        Args:
            article: The text of an article, a `Document`, or an iterable of these. For paths, use
                `predict_files`.
            headline: Whether to treat a text's first line as its headline, if it looks like one.

        Returns:
            The annotated document or, for an iterable, a list of them in input order.

        Raises:
            InputError: If an article has an unsupported type or cannot be annotated, or the model's
                encoder cannot be loaded.
        """
        if isinstance(article, str | Document) or not _is_collection(article):
            return self._predict_all([_parse_article("article", article, headline)])[0]
        numbered_articles = enumerate(article, 1)
        articles = [
            _parse_article(f"article {number}", raw_article, headline)
            for number, raw_article in numbered_articles
        ]
        return self._predict_all(articles)

    def _predict_all(self, articles: Sequence[Article]) -> list[Document]:
        documents = []
        for batch in _iter_batches(articles, self._batch_size):
            for result in self.annotate(batch):
                if isinstance(result, InputError):
                    raise result
                documents.append(result)
        return documents

    def predict_files(
        self, paths: str | Path | Iterable[str | Path], *, headline: bool = True, ray: bool = False
    ) -> Iterator[Document | InputError]:
        """Annotate the articles in files and directories as a stream.

        Memory use does not grow with the number of articles.

        Args:
            paths: One or more text, JSON or CSV files, or directories of them. `-` is standard
                input.
            headline: Whether to treat a text's first line as its headline, if it looks like one.
            ray: Whether to distribute the articles over the workers of the Ray cluster.

        Returns:
            An iterator with one item for each article, in input order: the annotated document, or
            the `InputError` that says why the article could not be read or annotated.

        Raises:
            InputError: During iteration, if the model's encoder cannot be loaded.
        """
        articles = read_articles([paths] if isinstance(paths, str | Path) else paths, headline)
        if ray:
            from newstune.api.predict_on_cluster import annotate_on_cluster

            return annotate_on_cluster(self.folder, _iter_batches(articles, _CLUSTER_BATCH_SIZE))
        return chain.from_iterable(map(self.annotate, _iter_batches(articles, self._batch_size)))

    def annotate(self, batch: Sequence[Article | InputError]) -> list[Document | InputError]:
        """Annotate one batch of parsed articles, isolating the errors of each.

        If the batch fails, its articles are retried one at a time.

        Args:
            batch: Parsed articles. An `InputError` among them is passed through.

        Returns:
            The annotated document or the `InputError` for each item of `batch`, in order.

        Raises:
            InputError: If the model's encoder cannot be loaded.
        """
        documents = [article.document for article in batch if isinstance(article, Article)]
        try:
            annotated = iter(self._annotate(documents) if documents else [])
        except EncoderError:
            raise
        except InputError as error:
            if len(batch) == 1:
                return [error]
            return [self.annotate([article])[0] for article in batch]

        results: list[Document | InputError] = []
        for article in batch:
            if isinstance(article, Article):
                results.append(article.restore_offsets(next(annotated)))
            else:
                results.append(article)
        return results


def _load_annotator(
    kind: str, model_directory: Path
) -> Callable[[Sequence[Document]], list[Document]]:
    """Load a model, and return the function that annotates one batch of documents with it.

    Only that kind of model is imported, since imports dominate the run time of a short `predict`.
    """
    if kind == "pipeline":
        from newstune.pipeline.pipeline import Pipeline

        return Pipeline.load(model_directory).annotate
    model = _import_model_class(kind).load(model_directory)
    encode = InMemoryEncoders()

    def annotate(batch: Sequence[Document]) -> list[Document]:
        encodings = encode(model.config.get_encoders(), batch)
        return model.annotate(build_examples(model.EXAMPLE_CLASS, model.config, batch, encodings))

    return annotate


def _import_model_class(kind: str) -> type[SearchableModel[Any, Any, Any]]:
    if kind == "profiler":
        from newstune.models.profiler.model import Profiler

        return Profiler
    if kind == "pairs":
        from newstune.models.events.pairs import PairModel

        return PairModel
    from newstune.models.events.triggers import TriggerModel

    return TriggerModel


def _iter_batches(
    articles: Iterable[Article | InputError], batch_size: int
) -> Iterator[list[Article | InputError]]:
    batch = []
    character_count = 0
    for article in articles:
        batch.append(article)
        if isinstance(article, Article):
            character_count += len(article.document.text)
        if len(batch) == batch_size or character_count >= _MAX_BATCH_CHARACTERS:
            yield batch
            batch = []
            character_count = 0
    if batch:
        yield batch


def _is_collection(value: object) -> bool:
    """Return whether `value` iterates over articles. Mappings and data frames yield keys."""
    is_table = isinstance(value, Mapping) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not is_table


def _parse_article(article_id: str, raw_article: object, detects_headline: bool) -> Article:
    if isinstance(raw_article, Document):
        return build_article_from_document(raw_article)
    if isinstance(raw_article, str):
        return build_article_from_text(article_id, raw_article, detects_headline)
    raise InputError(
        f"{article_id}: expected a text or a Document, not {type(raw_article).__name__}. "
        "For files, use predict_files."
    )
