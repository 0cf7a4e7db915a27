"""Reader for CASIE's JSON: a title, a text, and typed event nuggets grouped into hoppers."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from newstune.core.characters import collapse_whitespace
from newstune.core.document import Document, Span
from newstune.core.errors import InputError
from newstune.core.file_io import parse_json
from newstune.corpus.document_builder import (
    MentionRecord,
    build_sentences,
    link_mentions,
    wrap_input_errors,
)
from newstune.corpus.document_groups import cluster_near_duplicates
from newstune.corpus.formats.reader import CorpusFile, CorpusReader
from newstune.corpus.segmentation.sentences import split_raw_text

CASIE_SOURCE = "casie"

_MAX_OFFSET_SHIFT = 15  # characters
_MAX_TITLE_LENGTH = 1000  # characters
_SPLIT_MODULUS = 7
_SPLIT_BY_REMAINDER = {0: "test", 1: "dev"}
_EVENTS_KEY = re.compile(rb'"cyberevent"\s*:')
# A title's suffix: anything after a bar or bullet, or up to four capitalized words after a dash.
_SITE_NAME = re.compile(r"( [-–—]( [A-Z][\w.]*){1,4})*( [|•] .*)?$")  # noqa: RUF001


class _CasieRecord(BaseModel):
    model_config = ConfigDict(extra="ignore")


class _Nugget(_CasieRecord):
    start: int = Field(alias="startOffset")
    text: str = Field(min_length=1)


class _CasieEvent(_CasieRecord):
    nugget: _Nugget
    subtype: str | None = None
    realis: str | None = None


class _Hopper(_CasieRecord):
    events: list[_CasieEvent] = []


class _Hoppers(_CasieRecord):
    hopper: list[_Hopper] = []


class _CasieInfo(_CasieRecord):
    title: str | None = None


class _CasieArticle(_CasieRecord):
    content: str
    cyberevent: _Hoppers
    info: _CasieInfo = _CasieInfo()


def _read_document(file: CorpusFile) -> Document:
    """Read one article. The title becomes the first line of the text, and has no mentions."""
    try:
        article = _CasieArticle.model_validate(parse_json(file.text()))
    except ValidationError as error:
        first_error = error.errors()[0]
        key = " -> ".join(map(str, first_error["loc"]))
        raise InputError(f"{file.location}: {key or 'CASIE'}: {first_error['msg']}") from None
    except ValueError as error:
        raise InputError(f"{file.location}: Invalid JSON: {error}") from None
    page_title = collapse_whitespace(article.info.title or "")[:_MAX_TITLE_LENGTH]
    title = _SITE_NAME.sub("", page_title, count=1)
    title_line = f"{title}\n" if title else ""
    text = title_line + article.content

    records: list[MentionRecord] = []
    hoppers: list[list[str]] = []
    for hopper in article.cyberevent.hopper:
        hoppers.append([])
        for event in hopper.events:
            span = _realign_nugget(event.nugget, article.content, file)
            if span:
                spans = ((span[0] + len(title_line), span[1] + len(title_line)),)
                records.append(MentionRecord(str(len(records)), spans, event.subtype, event.realis))
                hoppers[-1].append(records[-1].id)
    # Normalization would move one boundary in the published corpus, and so change its hash.
    sentence_spans = split_raw_text(text, len(title_line), len(text))
    with wrap_input_errors(file.location):
        return Document(
            file.path.stem,
            text,
            build_sentences(sentence_spans),
            headline=(0, len(title)) if title else None,
            mentions=link_mentions(records, hoppers).mentions,
            source=CASIE_SOURCE,
        )


READER = CorpusReader(
    endings=(".json",),
    read=_read_document,
    recognizes=lambda file: bool(_EVENTS_KEY.search(file.read())),
)


def _realign_nugget(nugget: _Nugget, content: str, file: CorpusFile) -> Span | None:
    """Return the span of the nugget's text nearest to its offset, within `_MAX_OFFSET_SHIFT`."""
    nugget_text = nugget.text.strip()
    location = f"{nugget.text!r} at offset {nugget.start} of {file.location}"
    for shift in sorted(range(-_MAX_OFFSET_SHIFT, _MAX_OFFSET_SHIFT + 1), key=abs):
        start = nugget.start + shift
        if nugget_text and start >= 0 and content.startswith(nugget_text, start):
            file.notes.count("Realigned", "shifted nuggets", location, number=int(shift != 0))
            return start, start + len(nugget_text)
    file.notes.count("Ignored", "nuggets whose text is not near their offset", location)
    return None


def assign_fixed_splits(documents: Sequence[Document]) -> list[Document]:
    """Assign the fixed split to CASIE's numbered articles, unless they already have splits.

    Near-duplicates form a group, which is named after its lowest article number. That number
    modulo 7 selects the split: 0 is test, 1 is dev, and the rest are train.
    """
    if not all(_is_unsplit_article(document) for document in documents):
        return list(documents)
    clusters = cluster_near_duplicates(documents)
    min_id_by_cluster: dict[int, int] = {}
    for document, cluster in zip(documents, clusters, strict=True):
        article_id = int(document.id)
        min_id_by_cluster[cluster] = min(article_id, min_id_by_cluster.get(cluster, article_id))
    assigned_documents = []
    for document, cluster in zip(documents, clusters, strict=True):
        min_id = min_id_by_cluster[cluster]
        split = _SPLIT_BY_REMAINDER.get(min_id % _SPLIT_MODULUS, "train")
        assigned_documents.append(replace(document, split=split, group=str(min_id)))
    return assigned_documents


def _is_unsplit_article(document: Document) -> bool:
    return document.source == CASIE_SOURCE and document.split is None and document.id.isdecimal()
