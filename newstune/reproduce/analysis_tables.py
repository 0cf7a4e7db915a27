"""Tables 7 to 9 of Choubey et al. (2020): the distribution of chains over content types."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from newstune.api.model_uri import Location, resolve_local_path
from newstune.core.content_types import CONTENT_TYPES, HEADLINE
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import Progress
from newstune.core.tables import Table
from newstune.corpus.loader import CorpusLike, load_corpus
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.corpus_preparation import has_sentence_labels
from newstune.search.reports.published_results import ANALYSIS_PERCENTAGES

_TABLE_CONTENT_TYPES = [code for code in CONTENT_TYPES if code != "NA"]

Observation = tuple[str | None, bool]
"""One mention, sentence or chain: its content type, and whether it has the counted property."""


def reproduce_analysis(
    corpus: CorpusLike, split: str | None, model: Location | None, mentions: str
) -> list[Table]:
    """Annotate the corpus as needed and build the tables. See `newstune.reproduce.analysis`."""
    loaded_corpus = load_corpus(corpus, ANY_LABELS if model else None)
    documents = loaded_corpus.with_splits().split(split) if split else list(loaded_corpus.documents)
    content_type_source = "predicted"
    if mentions == "predicted":
        documents = _predict_chains(documents, model)
    else:
        documents = [document for document in documents if document.mentions]
        if not documents:
            raise InputError(f"{loaded_corpus.name}: no document has event mentions")
        labelled_documents = [document for document in documents if has_sentence_labels([document])]
        if labelled_documents and not model:
            documents = labelled_documents
            content_type_source = "gold"
        else:
            documents = _predict_content_types(documents, model)
    note = (
        f"{len(documents)} documents; {mentions} mentions and chains; "
        f"{content_type_source} content types."
    )
    return build_analysis_tables(documents, note)


def _predict_content_types(documents: Sequence[Document], model: Location | None) -> list[Document]:
    from newstune.models.datasets import encode_examples  # gold content types need no torch
    from newstune.models.profiler.model import Profiler
    from newstune.models.storage import find_stage_directory
    from newstune.pipeline.stage_loader import load_or_train_stage
    from newstune.pipeline.training_spec import TrainingSpec

    if model:
        profiler = Profiler.load(find_stage_directory(resolve_local_path(model), "profiler"))
        PipelineConfig.parse({"profiler": profiler.config}, model)  # validates its task and labels
    else:
        profiler = load_or_train_stage(
            Profiler, PipelineConfig().profiler, TrainingSpec(corpus="newsdiscourse")
        )
    profiles = profiler.predict(encode_examples(Profiler, profiler.config, documents))
    return list(map(profiler.label_document, documents, profiles, strict=True))


def _predict_chains(documents: Sequence[Document], model: Location | None) -> list[Document]:
    from newstune.api.predict import load

    predictor = load(model) if model else None
    if predictor is None or predictor.kind != "pipeline":
        raise InputError("--mentions predicted needs --model with the pipeline of a weight search")
    predictions = []
    with Progress("Annotating", len(documents)) as progress:
        for document in documents:
            predictions.append(predictor.predict(replace(document, mentions=None, subevents=None)))
            progress.advance()
    return predictions


def build_analysis_tables(documents: Sequence[Document], note: str) -> list[Table]:
    """Build tables 7 to 9 from documents that have content types and chains."""
    observers = (
        _observe_singleton_mentions,
        _observe_headline_event_sentences,
        _observe_single_type_chains,
    )
    tables = []
    for (title, published_values), observe in zip(
        ANALYSIS_PERCENTAGES.items(), observers, strict=True
    ):
        counts = Counter(observation for document in documents for observation in observe(document))
        totals = []
        percentages = []
        for content_type in _TABLE_CONTENT_TYPES:
            total = counts[content_type, True] + counts[content_type, False]
            totals.append(total)
            percentages.append(100 * counts[content_type, True] / total if total else None)
        rows: list[list[object]] = [
            ["percent", *percentages],
            ["out of", *totals],
            ["paper's percent, KBP 2015", *published_values],
        ]
        tables.append(Table(title, ["", *_TABLE_CONTENT_TYPES], rows, note, digits=0))
    return tables


def _group_content_types_by_chain(document: Document) -> dict[int, list[str]]:
    types_by_chain = defaultdict(list)
    for mention, content_type in zip(
        document.mentions or (), document.get_mention_content_types(), strict=True
    ):
        types_by_chain[mention.chain].append(content_type)
    return types_by_chain


def _observe_singleton_mentions(document: Document) -> Iterator[Observation]:
    for content_types in _group_content_types_by_chain(document).values():
        for content_type in content_types:
            yield content_type, len(content_types) == 1


def _observe_headline_event_sentences(document: Document) -> Iterator[Observation]:
    if not document.headline:
        return
    types_by_chain = _group_content_types_by_chain(document)
    headline_event_segments = set()
    for mention, segment in zip(
        document.mentions or (), document.get_mention_segment_indices(), strict=True
    ):
        if HEADLINE in types_by_chain[mention.chain]:
            headline_event_segments.add(segment)
    for segment, sentence in enumerate(document.sentences, 1):
        yield sentence.content_type, segment in headline_event_segments


def _observe_single_type_chains(document: Document) -> Iterator[Observation]:
    for content_types in _group_content_types_by_chain(document).values():
        if len(content_types) > 1:
            yield content_types[0], len(set(content_types)) == 1
