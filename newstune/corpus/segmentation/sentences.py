"""Sentence segmentation of English text: paragraphs first, then nupunkt within each."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from newstune.core.characters import is_invisible
from newstune.core.document import Span
from newstune.corpus.segmentation.normalization import (
    EditedText,
    find_character_edits,
    needs_normalization,
)
from newstune.corpus.segmentation.paragraphs import extend_last_span, find_paragraphs, trim_span

if TYPE_CHECKING:
    from nupunkt.tokenizers.sentence_tokenizer import PunktSentenceTokenizer

SentenceSplitter = Callable[[str, int, int], list[Span]]

# nupunkt's word lists come from legal text. They treat "month" and "York" as abbreviations, lack
# "Lt", and start a sentence at "Secretary" after "U.S." So only its dotted abbreviations are used.
_ABBREVIATIONS = """
    adm amb asst atty brig capt cdr cmdr col cpl det dr drs fr gen gens gov govs hon insp jr lt maj
    messrs mlle mme mr mrs ms msgr pfc pres prof pvt rep reps rev rt sen sens sgt spc sr supt
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat
    ala ariz ark calif colo conn del fla ga ill ind kan kans ky la mass md mich minn miss mo mont
    neb nev okla ore pa tenn tex va vt wash wis wyo ont que
    assn bros co corp cos dept inc ltd mfg pte pty univ ave blvd ft hwy mt rd st ste
    al approx cf est etc fig lb lbs no nos oz pp sq tel v vol vs
"""
# Punkt is case-insensitive, so these words are masked: "Ill." is Illinois, but "ill." is not.
_ABBREVIATION_HOMOGRAPHS = re.compile(
    r"\b(?:ill|mar|mass|miss|no|ore|rep|sat|wash|wed|[LPV]A|MS)(?=\.)"
)
_SENTENCE_STARTERS = """
    a after although an and as at because before but by he her his however i if in it its many
    meanwhile most on one our she since so some that the their then there these they this those we
    what when while with yet you
"""

# In `"Why?" Pell asked.` the sentence continues after the quotation.
_QUOTED_QUESTION_OR_EXCLAMATION = re.compile(r"[?!] ?[\"'”’]+$")  # noqa: RUF001
_EMBEDDED_QUOTATION = re.compile(r"\s[\"“]\w")  # as in `He asked, "Why?"`, which needs no speaker
_ATTRIBUTION = re.compile(
    r"""(?!(He|She|They|We|It|The|A|An|But|And|Then|Later)\s)  # these would be in lower case
    \w([^\s"“]*+\s++){1,8}?  # the speaker
    (said|says|asks|told|wrote|wanted\sto\sknow
    |(add|answer|ask|call|cri|demand|exclaim|insist|joke|post|recall|repli|respond|retort|scream
    |shout|tweet|whisper|wonder|yell)e?d)\b""",
    re.VERBOSE,
)
_MAX_QUOTATION_LENGTH = 1000
_MAX_CLOSING_LENGTH = 6  # characters of closing punctuation
_LOWER_CASE_WORD = re.compile(r"[a-z]+[\s,]")
_SPECIAL_WHITESPACE = re.compile("[\r\n\t\f\x85\xa0\u2028\u2029]")


@cache
def _load_punkt_tokenizer() -> PunktSentenceTokenizer:
    from nupunkt.models import load_default_model  # deferred: most corpora are pre-segmented

    tokenizer = load_default_model()
    dotted_abbreviations = {word for word in tokenizer.abbreviations if "." in word}
    tokenizer.parameters.abbrev_types = dotted_abbreviations | set(_ABBREVIATIONS.split())
    tokenizer.parameters.sent_starters = set(_SENTENCE_STARTERS.split())
    return tokenizer


def split_sentences(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Return the sentence spans of `text[start:end]`. No sentence crosses a paragraph boundary."""
    return _split_normalized(split_raw_text, text, start, len(text) if end is None else end)


def split_paragraph(text: str, start: int, end: int) -> list[Span]:
    """Return the sentence spans of the single paragraph `text[start:end]`, ignoring line breaks."""
    return _split_normalized(split_raw_paragraph, text, start, end)


def _split_normalized(split: SentenceSplitter, text: str, start: int, end: int) -> list[Span]:
    """Split the normalized text, so that invisible characters do not move a boundary."""
    if not needs_normalization(text, start, end):
        return split(text, start, end)
    substring = text[start:end]
    normalized = EditedText(substring, find_character_edits(substring))
    sentences = []
    previous_end = 0
    for span in split(normalized.text, 0, len(normalized.text)):
        span_start, span_end = normalized.map_to_original(span)
        # An annotated mention may include the invisible characters in front of its word.
        while span_start > previous_end and is_invisible(substring[span_start - 1]):
            span_start -= 1
        sentences.append((start + span_start, start + span_end))
        previous_end = span_end
    return sentences


def split_raw_text(text: str, start: int, end: int) -> list[Span]:
    """Split like `split_sentences`, but without normalizing invisible characters first."""
    sentences = []
    for paragraph in find_paragraphs(text, start, end):
        sentences += split_raw_paragraph(text, *paragraph)
    return sentences


def split_raw_paragraph(text: str, start: int, end: int) -> list[Span]:
    """Split like `split_paragraph`, but without normalizing invisible characters first."""
    sentences: list[Span] = []
    masked_text = _mask_for_punkt(text[start:end])
    for span_start, span_end in _load_punkt_tokenizer().span_tokenize(masked_text):
        span = trim_span(text, start + span_start, start + span_end)
        if not span:
            continue
        if sentences and _is_false_boundary(text, sentences[-1], span):
            extend_last_span(sentences, span)
        else:
            sentences.append(span)
    return sentences


def _mask_for_punkt(paragraph: str) -> str:
    """Mask the tokens that mislead Punkt. The length is preserved, so offsets remain valid."""
    paragraph = _SPECIAL_WHITESPACE.sub(" ", paragraph)
    paragraph = paragraph.replace(".&quot;", '.""""""')
    return _ABBREVIATION_HOMOGRAPHS.sub(lambda word: "x" * len(word[0]), paragraph)


def _is_false_boundary(text: str, sentence: Span, next_sentence: Span) -> bool:
    """Return whether Punkt split after an unknown abbreviation or before a speech attribution."""
    start, end = sentence
    if text[start].isupper() and _LOWER_CASE_WORD.match(text, *next_sentence):
        return True
    sentence_suffix = text[max(start, end - _MAX_CLOSING_LENGTH) : end]
    if not _QUOTED_QUESTION_OR_EXCLAMATION.search(sentence_suffix):
        return False
    if not _ATTRIBUTION.match(text, *next_sentence):
        return False
    return not _EMBEDDED_QUOTATION.search(text, max(start, end - _MAX_QUOTATION_LENGTH), end)
