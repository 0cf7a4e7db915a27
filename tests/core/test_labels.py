import pytest

from newstune import InputError
from newstune.core.content_types import CONTENT_TYPES
from newstune.core.labels import LabelSet

COMPOSED = "\u00dcber"
DECOMPOSED = "U\u0308ber"


@pytest.mark.parametrize(
    ("labels", "text", "expected_label"),
    [
        (None, "m1", "M1"),
        (None, "Main event", "M1"),
        (None, "Distant_Evaluation", "D3"),
        (None, "lead", None),
        (CONTENT_TYPES[::-1], "Main", "M1"),
        (["M1", "M2"], "Main", None),
        (["main", "m1"], "M1", "m1"),
        (["a", "A"], "A", "A"),
        (["a", "A"], " A ", "A"),
        (["ab", "AB"], "Ab", None),
        ([COMPOSED, "b"], DECOMPOSED.upper(), COMPOSED),
        ([COMPOSED, DECOMPOSED], DECOMPOSED, DECOMPOSED),
        (["1", "01"], "01", "01"),
        (["1", "01"], "1.0", "1"),
        ([1, True], "TRUE", "true"),
    ],
)
def test_find_label_matches_exact_then_normalized_text(labels, text, expected_label):
    assert LabelSet.from_labels(labels).find_label(text) == expected_label


@pytest.mark.parametrize(
    ("labels", "expected_message"),
    [(["a"], "from 2 to"), (["a", " a"], "twice"), (["a", ""], "empty"), ("ab", "tuple")],
)
def test_label_set_rejects_invalid_labels(labels, expected_message):
    with pytest.raises(InputError, match=f"labels: .*{expected_message}"):
        LabelSet.from_labels(labels)
