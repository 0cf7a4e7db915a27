import pytest

from newstune import Document, Mention, Sentence

TEXT = "Dam bursts\nThe dam burst. Crews called the search off."
BODY = (Sentence(11, 25, "M1"), Sentence(26, 54))


def test_mention_has_content_type_of_its_sentence():
    mentions = (Mention(((4, 10),), 0), Mention(((19, 24),), 0), Mention(((32, 38), (50, 53)), 1))
    document = Document("d", TEXT, BODY, (0, 10), mentions)
    assert document.get_mention_content_types() == ["H", "M1", "NA"]
    assert document.trigger(mentions[2]) == "called off"


@pytest.mark.parametrize("headline", [None, (0, 10)])
def test_first_sentence_index_skips_headline(headline):
    document = Document("d", TEXT, BODY, headline)
    assert document.segments[document.first_sentence_index] == (11, 25)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"sentences": (Sentence(0, 99),)}, "outside the text"),
        ({"sentences": BODY[::-1]}, "starts before"),
        ({"mentions": (Mention(((4, 10),), 0),)}, "in no sentence"),
        ({"mentions": (Mention(((32, 38),), 0), Mention(((19, 24),), 0))}, "text order"),
        ({"mentions": (Mention(((19, 24),), 0),), "subevents": ((0, 7),)}, "chain 7"),
    ],
)
def test_document_rejects_invalid_offsets(fields, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        Document(**{"id": "d", "text": TEXT, "sentences": BODY, **fields})
