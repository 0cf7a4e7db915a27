"""Building blocks for corpus readers: documents, mention chains and their validation."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from newstune.core.chains import build_chains_from_links
from newstune.core.document import Document, Mention, Sentence, Span
from newstune.core.errors import InputError
from newstune.core.file_io import check_unicode
from newstune.corpus.diagnostics import ReadDiagnostics


@dataclass(frozen=True)
class Annotation:
    """The event annotation of one document, without its text.

    Attributes:
        mentions: The mentions, in text order.
        subevents: The (parent chain, child chain) links.
        token_count: The length of the document if spans are token offsets, as in CoNLL. None if
            they are character offsets.
    """

    mentions: tuple[Mention, ...]
    subevents: tuple[tuple[int, int], ...] = ()
    token_count: int | None = None


LabelledSentence = tuple[str, str | None] | tuple[str, str | None, bool | None]


@contextmanager
def wrap_input_errors(location: str) -> Iterator[None]:
    """Re-raise a `KeyError` or `ValueError` from malformed data as `InputError` at `location`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{location}: {error} is missing") from None
    except ValueError as error:
        raise InputError(f"{location}: {error}") from None


def build_sentences(spans: Iterable[Span]) -> tuple[Sentence, ...]:
    """Return an unlabelled sentence for each span."""
    return tuple(Sentence(start, end) for start, end in spans)


def from_sentences(
    name: str,
    headline: str,
    sentences: Iterable[LabelledSentence],
    *,
    split: str | None = None,
    group: str | None = None,
    domain: str | None = None,
    source: str | None = None,
) -> Document:
    """Build a document from a headline and labelled sentences.

    The text has the headline, if there is one, and then one sentence per line.

    Example:
        >>> document = from_sentences("a", "Dam bursts", [("It burst.", "M1"), ("So.", None)])
        >>> document.text.splitlines()
        ['Dam bursts', 'It burst.', 'So.']

    Args:
        name: The document id.
        headline: The headline, or an empty string for none.
        sentences: A (text, label) or (text, label, is_speech) tuple for each sentence. The label
            of an unlabelled sentence is None.
        split: The split of the document, such as `train`.
        group: Documents of the same group are assigned to the same split and fold.
        domain: The subject area, such as `crime`.
        source: The publisher or origin, such as `reuters`.

    Returns:
        The document, without mentions.
    """
    lines = [headline] if headline else []
    start = len(headline) + 1 if headline else 0
    body = []
    for sentence_text, label, *speech in sentences:
        end = start + len(sentence_text)
        body.append(Sentence(start, end, label, speech[0] if speech else None))
        lines.append(sentence_text)
        start = end + 1
    return Document(
        name,
        "\n".join(lines),
        tuple(body),
        headline=(0, len(headline)) if headline else None,
        split=split,
        group=group,
        domain=domain,
        source=source,
    )


class MentionRecord(NamedTuple):
    """A mention as parsed from a file: it has an id, but no chain yet."""

    id: str
    spans: tuple[Span, ...]
    event_type: str | None = None
    realis: str | None = None


def link_mentions(
    records: Iterable[MentionRecord],
    coreferent: Iterable[Sequence[str]],
    subevents: Iterable[tuple[str, str]] = (),
) -> Annotation:
    """Sort mentions into text order, and convert the links between their ids to chains.

    Args:
        records: The mentions, in any order.
        coreferent: Groups of coreferent mention ids. Groups may overlap.
        subevents: The (parent id, child id) links.
    """
    sorted_records = sorted(records, key=lambda record: record.spans)
    ids = [record.id for record in sorted_records]
    chains = assign_chains(ids, coreferent)
    mentions = tuple(
        Mention(record.spans, chain, record.event_type, record.realis)
        for record, chain in zip(sorted_records, chains, strict=True)
    )
    chain_by_id = dict(zip(ids, chains, strict=True))
    links = {(chain_by_id[parent], chain_by_id[child]) for parent, child in subevents}
    return Annotation(mentions, tuple(sorted(links)))


def assign_chains(ids: Sequence[str], coreferent: Iterable[Sequence[str]]) -> list[int]:
    """Return the chain number of each of `ids`, given groups of coreferent ids."""
    index_by_id = {mention_id: index for index, mention_id in enumerate(ids)}
    links: list[tuple[int, int]] = []
    for group in coreferent:
        links += [(index_by_id[group[0]], index_by_id[mention_id]) for mention_id in group]
    return build_chains_from_links(len(ids), links)


def drop_intra_chain_links(
    links: Sequence[tuple[int, int]], location: str, notes: ReadDiagnostics
) -> tuple[tuple[int, int], ...]:
    """Drop and count the subevent links within one chain, which contradict coreference."""
    valid_links = tuple((parent, child) for parent, child in links if parent != child)
    dropped_count = len(links) - len(valid_links)
    notes.count("Ignored", "subevent links inside a chain", location, number=dropped_count)
    return valid_links


def check_document_strings(document: Document, location: str) -> None:
    """Reject a document whose id or text has an unpaired surrogate, which UTF-8 cannot encode."""
    check_unicode(document.id, f"{location}: the id {document.id!a:.80}")
    check_unicode(document.text, f"{location}, document {document.id}: the text")


def count_misaligned_mentions(document: Document, notes: ReadDiagnostics) -> None:
    """Count the mentions that start or end inside a word, which indicates shifted offsets."""
    for mention in document.mentions or ():
        if _has_boundary_inside_word(document.text, mention):
            location = f"{document.trigger(mention)!r} at offset {mention.start} of {document.id}"
            notes.count("Found", "mentions whose span cuts a word", location)


def _has_boundary_inside_word(text: str, mention: Mention) -> bool:
    for start, end in mention.spans:
        if _is_inside_word(text, start) or _is_inside_word(text, end):
            return True
    return False


def _is_inside_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalnum()
