"""Tests of the word segmentation of the trigger detector's input."""

import pytest

from newstune.corpus.document_builder import from_sentences
from newstune.models.events.detector_base import DetectorInput


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It de\xadstroy\xaded\u200b it.", ["It", "de\xadstroy\xaded", "it", "."]),
        (
            "\u200eThe cafe\u0301's e\u200dvac\u2060uation",
            ["The", "cafe\u0301", "'", "s", "e\u200dvac\u2060uation"],
        ),
        ("\u200b", ["\u200b"]),
    ],
)
def test_word_spans_do_not_split_at_invisible_or_combining_characters(text, expected):
    words = DetectorInput(from_sentences("a", "", [(text, None)]), encoding=None)
    assert [text[start:end] for start, end in words.spans] == expected
