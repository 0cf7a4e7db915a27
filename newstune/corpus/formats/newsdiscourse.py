"""Reader for NewsDiscourse: a `.txt` of numbered sentences, with labels in a brat `.ann`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.file_io import iter_numbered_lines
from newstune.core.labels import LabelSet
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import LabelledSentence, from_sentences
from newstune.corpus.source_files import SourceFile
from newstune.corpus.split_names import infer_splits_from_name
from newstune.corpus.splits import find_directory_split

_DOMAINS = {"B": "business", "C": "crime", "D": "disaster", "P": "politics"}
_SOURCES = {"reuters": "reuters", "xinhua": "xinhua", "nyt_eng": "nyt_kbp", "nyt": "nyt"}
_TEXT_LINE = re.compile(r"\s*(?P<key>URL|DATE/|H|S\d+)(?:\s+(?P<words>.*?))?\s*", re.IGNORECASE)
_LABEL_LINE = re.compile(
    r"T\d+\s+(?P<label>\S+) (?P<start>\d+) \d+\s+(?P<key>.*?)\s*", re.IGNORECASE
)
_SPEECH = "speech"


@dataclass
class _NumberedArticle:
    """A parsed text file.

    Attributes:
        text: The content of the file.
        headline: The headline, or an empty string for none.
        sentences: The text of each sentence, keyed by its marker, such as S1.
        key_by_line_number: The marker of each line that contains a sentence.
    """

    text: str
    headline: str = ""
    sentences: dict[str, str] = field(default_factory=dict)
    key_by_line_number: dict[int, str] = field(default_factory=dict)


class _BratTag(NamedTuple):
    """A line of an `.ann` file, which labels a sentence or marks it as speech."""

    location: str
    key: str
    label: str


def pair_files(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, SourceFile]]:
    """Yield each `.txt` file with its `.ann` file.

    Raises:
        InputError: If an `.ann` has no `.txt`, or a `.txt` of numbered sentences has no `.ann`.
    """
    annotations = {file.path.with_suffix(""): file for file in files if file.suffix == ".ann"}
    if not annotations:
        return
    texts = {file.path.with_suffix(""): file for file in files if file.suffix == ".txt"}
    for stem in sorted(texts.keys() | annotations.keys()):
        if stem not in texts:
            raise InputError(f"{annotations[stem].location}: there is no {stem.name}.txt beside it")
        if stem in annotations:
            yield texts[stem], annotations[stem]
        elif re.search(rb"(?im)^S1\s", texts[stem].read()):
            raise InputError(f"{texts[stem].location}: there is no {stem.name}.ann beside it")


def read_document(
    text_file: SourceFile, annotation_file: SourceFile, labels: LabelSet, notes: ReadDiagnostics
) -> Document:
    """Read one article. The name of its directory determines the domain."""
    article = _read_text(text_file)
    sentences = _label_sentences(article, annotation_file, labels, notes)
    domain = _infer_domain(text_file)
    # File names repeat across directories, so the id includes the split and the domain.
    id_parts = [_infer_split(text_file), domain, text_file.path.stem]
    document_id = "/".join(part for part in id_parts if part)
    return from_sentences(
        document_id, article.headline, sentences, domain=domain, source=_infer_source(text_file)
    )


def _read_text(file: SourceFile) -> _NumberedArticle:
    article = _NumberedArticle(file.text())
    for line_number, line in iter_numbered_lines(article.text):
        if line.strip():
            _add_line(article, line, line_number, f"{file.location}, line {line_number}")
    if not article.sentences:
        raise InputError(f"{file.location}: no sentences (lines S1, S2, ...)")
    return article


def _add_line(article: _NumberedArticle, line: str, line_number: int, location: str) -> None:
    match = _TEXT_LINE.fullmatch(line)
    if not match:
        raise InputError(f"{location}: expected a line that starts with URL, DATE/, H or S1")
    key = match["key"].upper()
    line_text = match["words"] or ""
    if key == "H":
        article.headline = line_text
    elif key.startswith("S"):
        if key in article.sentences or not line_text:
            raise InputError(f"{location}: sentence {key} is empty or occurs twice")
        article.sentences[key] = line_text
        article.key_by_line_number[line_number] = key


def _label_sentences(
    article: _NumberedArticle, file: SourceFile, labels: LabelSet, notes: ReadDiagnostics
) -> list[LabelledSentence]:
    is_speech_a_label = labels.contains_normalized(_SPEECH)
    label_by_key: dict[str, str | None] = {}
    speech_tags: dict[str, str] = {}
    for tag in _read_tags(file, article, notes):
        if tag.label.lower() == _SPEECH and not is_speech_a_label:
            speech_tags[tag.key] = tag.label
            continue
        label = labels.read(tag.label, tag.location)
        if label_by_key.setdefault(tag.key, label) != label:
            raise InputError(f"{tag.location}: sentence {tag.key} has two content types")
    if labels.is_open:  # if `speech` is a sentence's only tag, it is the label
        label_by_key = {**speech_tags, **label_by_key}
    unlabelled_keys = [key for key in article.sentences if key not in label_by_key]
    if unlabelled_keys:
        raise InputError(f"{file.location}: no content type for {', '.join(unlabelled_keys)}")

    sentences: list[LabelledSentence] = []
    for key, line_text in article.sentences.items():
        is_speech = None if is_speech_a_label else key in speech_tags
        sentences.append((line_text, label_by_key[key], is_speech))
    return sentences


def _read_tags(
    file: SourceFile, article: _NumberedArticle, notes: ReadDiagnostics
) -> Iterator[_BratTag]:
    for line_number, line in iter_numbered_lines(file.text()):
        location = f"{file.location}, line {line_number}"
        line = line.strip()
        kind = line[:1]
        if kind.upper() == "T":
            yield _parse_tag(line, article, location)
        elif kind.upper() not in ("", "E"):  # an E line only repeats a T line
            notes.count("Ignored", "brat lines that are not labels", location, kind)


def _parse_tag(line: str, article: _NumberedArticle, location: str) -> _BratTag:
    match = _LABEL_LINE.fullmatch(line)
    if not match:
        raise InputError(f"{location}: expected `T1<tab>Label start end<tab>S1`")
    key = match["key"].upper()
    if key.isdigit():  # the published labels sometimes cover only a part of "S11"
        key = _find_sentence_key(article, key, int(match["start"]), location)
    if key not in article.sentences:
        raise InputError(f"{location}: the text has no sentence {key}")
    return _BratTag(location, key, match["label"])


def _find_sentence_key(article: _NumberedArticle, digits: str, offset: int, location: str) -> str:
    """Return the marker of the sentence that has `digits` at `offset`.

    The offset may count a CRLF as one character or as two.

    Raises:
        InputError: If there is none, as when the text was edited after its annotation.
    """
    for text in (article.text.replace("\r\n", "\n"), article.text):
        if text.startswith(digits, offset):
            line_number = sum(1 for _ in iter_numbered_lines(text[:offset]))
            if line_number in article.key_by_line_number:
                return article.key_by_line_number[line_number]
    raise InputError(
        f"{location}: the label covers {digits!r} at offset {offset}, but no sentence of the text "
        "has it there. If the text was edited after its annotation, restore it, or replace "
        f"{digits!r} in this line with the sentence's marker, such as S1."
    )


def _infer_split(file: SourceFile) -> str | None:
    implied_splits: set[str] = set()
    for directory in file.directory_names[1:]:
        implied_splits |= infer_splits_from_name(directory)
    return find_directory_split(file.directory_names) or min(implied_splits, default=None)


def _infer_domain(file: SourceFile) -> str | None:
    """Infer the domain from the directory or, in the validation split, a name like BReuters_1."""
    if file.directory_names and file.directory_names[-1] in _DOMAINS.values():
        return file.directory_names[-1]
    match = re.match(r"([BCDP])(Reuters|Xinhua)", file.name)
    return _DOMAINS[match[1]] if match else None


def _infer_source(file: SourceFile) -> str | None:
    for substring, source in _SOURCES.items():
        if substring in file.path.stem.lower():
            return source
    return None
