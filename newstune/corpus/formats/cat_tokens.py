"""Detokenization of a CAT file into text with sentence and token spans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from newstune.core.document import Span
from newstune.corpus.segmentation.paragraphs import extend_last_span

_NO_SPACE_BEFORE = frozenset([".", ",", ";", ":", "!", "?", "%", ")", "'s", "n't"])
_NO_SPACE_AFTER = frozenset("($")


@dataclass(frozen=True)
class DetokenizedText:
    """A detokenized text, with its sentence spans keyed by number and token spans keyed by id."""

    text: str
    sentence_spans: dict[int, Span]
    token_spans: dict[str, Span]

    def get_markable_spans(self, markable: Element) -> tuple[Span, ...]:
        """Return one span for each run of adjacent tokens of `markable`."""
        anchors = collect_token_ids([markable])
        unknown_ids = anchors.difference(self.token_spans)
        if unknown_ids:
            markable_id = markable.get("m_id")
            raise ValueError(
                f"markable {markable_id} refers to token {min(unknown_ids)}, which is missing"
            )
        spans: list[Span] = []
        previous_end = 0
        for start, end in sorted({self.token_spans[anchor] for anchor in anchors}):
            if spans and not self.text[previous_end:start].strip():
                extend_last_span(spans, (start, end))
            else:
                spans.append((start, end))
            previous_end = end
        return tuple(spans)


def collect_token_ids(markables: Iterable[Element]) -> set[str]:
    """Return the ids of the markables' tokens."""
    anchors: set[str] = set()
    for markable in markables:
        anchors.update(anchor.attrib["t_id"] for anchor in markable)
    return anchors


def group_tokens_by_sentence(root: Element) -> dict[int, list[Element]]:
    sentences: dict[int, list[Element]] = {}
    for token in root.iter("token"):
        if _get_token_text(token):
            sentences.setdefault(int(token.attrib["sentence"]), []).append(token)
    return sentences


def detokenize_sentences(sentences: Mapping[int, Sequence[Element]]) -> DetokenizedText:
    """Join the tokens into a text with one sentence per line."""
    text = ""
    sentence_spans = {}
    token_spans = {}
    for sentence_number, tokens in sentences.items():
        if text:
            text += "\n"
        start = len(text)
        previous_word = None
        for token in tokens:
            word = _get_token_text(token)
            if (
                previous_word
                and word not in _NO_SPACE_BEFORE
                and previous_word not in _NO_SPACE_AFTER
            ):
                text += " "
            token_spans[token.attrib["t_id"]] = (len(text), len(text) + len(word))
            text += word
            previous_word = word
        sentence_spans[sentence_number] = (start, len(text))
    return DetokenizedText(text, sentence_spans, token_spans)


def _get_token_text(token: Element) -> str:
    return (token.text or "").strip()
