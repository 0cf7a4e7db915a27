"""Sentence features for `cues`: position, dates, lexical markers and overlap with the lead."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from newstune.core.document import Document
from newstune.models.encoder.encoding import get_segment_texts

_WEEKDAY_PATTERN = re.compile(r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b")
_MONTH_PATTERN = re.compile(
    r"\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
_YEAR_PATTERN = re.compile(r"\b(?:1[89]|20)\d\d\b")
_LONG_WORD_PATTERN = re.compile(r"\w{4,}")
_STEM_LENGTH = 5
_LEAD_CANDIDATE_COUNT = 3

_MARKER_SOURCES = {
    "distant_past": (
        r"\b(years?|decades?|months?) (ago|earlier|before)\b|\blast (year|summer|spring|fall)\b"
    ),
    "recent_past": (
        r"\b(days?|weeks?|hours?) (ago|earlier|before)\b|\blast (week|month|night)\b|\bearlier\b"
    ),
    "future": r"\b(will|would|could|might|expect\w*|plans?|next)\b",
    "attribution": r"\b(said|says|told|added|according to)\b",
    "opens_with_quote": r"^\W*[\"“]",
    "closes_with_quote": r"[\"”]\W*$",
    "ends_like_a_sentence": r"[.?!]\W*$",
    "has_digit": r"\d",
}
_MARKER_PATTERNS = [re.compile(pattern, re.IGNORECASE) for pattern in _MARKER_SOURCES.values()]


class _PositionFeatures(NamedTuple):
    is_headline: bool
    is_first: bool
    is_second: bool
    is_last: bool
    is_lead: bool
    log_position: float
    relative_position: float
    log_segments: float
    log_characters: float


class _DateFeatures(NamedTuple):
    has_main_weekday: bool
    has_other_weekday: bool
    has_main_month: bool
    has_other_month: bool
    has_year: bool
    log_years_back: float


class _OverlapFeatures(NamedTuple):
    """Word stem overlap with other segments, as fractions."""

    headline_coverage: float
    lead_overlap: float
    previous_overlap: float
    new_fraction: float


SENTENCE_FEATURE_COUNT = (
    len(_PositionFeatures._fields)
    + len(_DateFeatures._fields)
    + len(_OverlapFeatures._fields)
    + len(_MARKER_PATTERNS)
)


def compute_sentence_features(document: Document) -> NDArray[np.float32]:
    """Return the features of each segment, [segment, SENTENCE_FEATURE_COUNT]."""
    texts = get_segment_texts(document)
    stems = [_extract_stems(text) for text in texts]
    lead_index = _find_lead_index(stems, document.first_sentence_index)
    positions = _compute_position_features(texts, document.first_sentence_index, lead_index)
    dates = _compute_date_features(texts)
    overlaps = _compute_overlap_features(stems, lead_index)
    rows = []
    for segment, text in enumerate(texts):
        markers = [bool(marker.search(text)) for marker in _MARKER_PATTERNS]
        rows.append([*positions[segment], *dates[segment], *overlaps[segment], *markers])
    return np.array(rows, np.float32)


def _extract_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH].lower() for word in _LONG_WORD_PATTERN.findall(text)}


def _find_lead_index(stems: list[set[str]], first_sentence_index: int) -> int:
    """Return the segment, among the first sentences, with the most stems of the headline."""
    start = min(first_sentence_index, len(stems) - 1)  # the document may have only a headline
    end = min(first_sentence_index + _LEAD_CANDIDATE_COUNT, len(stems))
    return max(range(start, end), key=lambda segment: len(stems[segment] & stems[0]))


def _compute_position_features(
    texts: list[str], first_sentence_index: int, lead_index: int
) -> list[_PositionFeatures]:
    positions = []
    for segment, text in enumerate(texts):
        sentence_index = segment - first_sentence_index  # -1 for the headline
        position = _PositionFeatures(
            is_headline=sentence_index < 0,
            is_first=sentence_index == 0,
            is_second=sentence_index == 1,
            is_last=segment == len(texts) - 1,
            is_lead=segment == lead_index,
            log_position=math.log(sentence_index + 2),
            relative_position=segment / len(texts),
            log_segments=math.log(len(texts)),
            log_characters=math.log(len(text)),
        )
        positions.append(position)
    return positions


def _compute_date_features(texts: list[str]) -> list[_DateFeatures]:
    all_days = [set(_WEEKDAY_PATTERN.findall(text)) for text in texts]
    all_months = [set(_MONTH_PATTERN.findall(text)) for text in texts]
    all_years = [set(map(int, _YEAR_PATTERN.findall(text))) for text in texts]
    # The first weekday and month mentioned are usually those of the main event.
    main_weekday = next(filter(None, all_days), set())
    main_month = next(filter(None, all_months), set())
    latest_year = max((max(years) for years in all_years if years), default=0)
    rows = []
    for days, months, years in zip(all_days, all_months, all_years, strict=True):
        years_back = latest_year - min(years, default=latest_year)
        dates = _DateFeatures(
            has_main_weekday=bool(days & main_weekday),
            has_other_weekday=bool(days - main_weekday),
            has_main_month=bool(months & main_month),
            has_other_month=bool(months - main_month),
            has_year=bool(years),
            log_years_back=math.log1p(years_back),
        )
        rows.append(dates)
    return rows


def _compute_overlap_features(all_stems: list[set[str]], lead_index: int) -> list[_OverlapFeatures]:
    headline_stems = all_stems[0]  # or the first sentence, if there is none
    previous_stems = headline_stems
    seen_stems: set[str] = set()
    overlaps = []
    for stems in all_stems:
        stem_count = max(len(stems), 1)
        overlap = _OverlapFeatures(
            headline_coverage=len(stems & headline_stems) / max(len(headline_stems), 1),
            lead_overlap=len(stems & all_stems[lead_index]) / stem_count,
            previous_overlap=len(stems & previous_stems) / stem_count,
            new_fraction=len(stems - seen_stems) / stem_count,
        )
        overlaps.append(overlap)
        previous_stems = stems
        seen_stems |= stems
    return overlaps
