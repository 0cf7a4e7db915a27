"""Invisible characters, combining accents and unpaired surrogates."""

import json
import random
import unicodedata
from dataclasses import replace

import pytest
from corpus_summaries import (
    get_sentence_labels,
)
from file_tree import write_file_tree

from newstune import Document, InputError, Mention, Sentence, load_corpus, write_documents
from newstune.core.characters import find_words, normalize_phrase
from newstune.corpus.articles.article import build_article_from_document, build_article_from_text
from newstune.corpus.articles.input_files import read_articles
from newstune.corpus.formats import conll
from newstune.corpus.segmentation.sentences import split_sentences

CLEAN_TEXT = (
    'Café shuts\nThe café shut on Friday. "Why?" Zoë asked.\n\nIts façade fell. Crews came.'
)
INVISIBLE_CHARACTERS = "\xad\u200b\u200c\u200d\u200e\u202c\u2060\ufeff"


def add_noise(text, seed):
    """Decompose accents, convert line endings to CRLF, and insert invisible characters."""
    generator = random.Random(seed)
    parts = []
    for character in text:
        parts += generator.choices(INVISIBLE_CHARACTERS, k=generator.choice([0, 0, 0, 1, 2]))
        parts.append(unicodedata.normalize("NFD", character).replace("\n", "\r\n"))
    return "".join(parts) + generator.choice(INVISIBLE_CHARACTERS)


def get_phrases(text, spans):
    return [normalize_phrase(text[start:end]) for start, end in spans]


def add_mention_per_word(document):
    words = find_words(document.text, 0, len(document.text))
    return replace(document, mentions=tuple(Mention((word.span(),), 0) for word in words))


@pytest.mark.parametrize("seed", range(25))
def test_article_normalizes_text_and_restores_original_offsets(seed):
    text = add_noise(CLEAN_TEXT, seed)
    article = build_article_from_text("a", text)
    assert article.document == build_article_from_text("a", CLEAN_TEXT).document

    annotated = add_mention_per_word(article.document)
    restored = article.restore_offsets(annotated)
    assert restored.text == text
    assert get_phrases(text, restored.segments) == get_phrases(CLEAN_TEXT, annotated.segments)
    assert restored.mentions == add_mention_per_word(restored).mentions
    assert list(map(restored.trigger, restored.mentions)) == list(
        map(annotated.trigger, annotated.mentions)
    )


@pytest.mark.parametrize("seed", range(25))
def test_split_sentences_ignores_invisible_characters(seed):
    text = add_noise(CLEAN_TEXT, seed)
    assert get_phrases(text, split_sentences(text)) == get_phrases(
        CLEAN_TEXT, split_sentences(CLEAN_TEXT)
    )


def test_zero_width_space_alone_separates_sentences():
    text = "It shut.\u200bCrews saw example.\u200bcom fail."
    expected = ["It shut.", "Crews saw example.com fail."]
    assert get_phrases(text, split_sentences(text)) == expected


def test_restore_offsets_returns_input_spans_unchanged():
    text = "\u200bIt ex\xadploded\u200b.\u200b"
    document = Document("a", text, (Sentence(0, len(text)),), mentions=(Mention(((4, 14),), 0),))
    article = build_article_from_document(document)
    assert article.document.text == "It exploded."
    assert article.document.mentions[0].spans == ((3, 11),)
    assert article.restore_offsets(article.document) == document


def test_article_keeps_input_sentence_of_invisible_characters():
    document = Document("a", "So.\n\u200b", (Sentence(0, 3), Sentence(4, 5)))
    article = build_article_from_document(document)
    assert article.restore_offsets(article.document) == document


def test_mention_may_start_with_invisible_character(tmp_path):
    record = {"id": "a", "text": "So. \u200bFire!", "mentions": [{"spans": [[4, 9]], "chain": 0}]}
    (document,) = load_corpus(write_file_tree(tmp_path, {"a.jsonl": json.dumps(record)}))
    assert document.trigger(document.mentions[0]) == "Fire"


def test_conll_does_not_split_tokens_at_invisible_or_combining_characters():
    text = "ex\xadploded \u200b cafe\u0301s"
    (rendered,) = conll.render_documents([Document("a", text, (Sentence(0, len(text)),))])
    tokens = [line.split("\t")[3] for line in rendered.splitlines()[1:-1]]
    assert tokens == ["ex\xadploded", "cafe\u0301s"]


def test_ids_labels_and_blank_rows_ignore_invisible_characters(tmp_path):
    table = "doc,text,label\na,It shut.,M1\u200b\n\u200b\n\ufeffa,It fell.,\u200eM2"
    (document,) = load_corpus(write_file_tree(tmp_path, {"a.csv": table}))
    assert get_sentence_labels(document) == [("It shut.", "M1", None), ("It fell.", "M2", None)]


def test_split_name_ignores_invisible_characters(tmp_path):
    records = [{"id": split, "text": "So.", "split": split} for split in ("train", "train\u200b")]
    corpus = load_corpus(write_file_tree(tmp_path, {"a.json": json.dumps(records)}))
    assert (len(corpus.split("train")), corpus.test_splits) == (2, [])


def test_concatenated_json_lines_accept_several_byte_order_marks(tmp_path):
    lines = [f'\ufeff{{"id": "{name}", "text": "It shut."}}\n\u200b\n' for name in "ab"]
    write_file_tree(tmp_path, {"a.jsonl": "".join(lines)})
    assert [document.id for document in load_corpus(tmp_path)] == ["a", "b"]
    assert [article.document.id for article in read_articles([tmp_path])] == ["a", "b"]


RECORD = {"id": "a", "text": "It shut."}
ROW = {"document": "a", "text": "It shut.", "label": "M1"}
CASIE = {"content": "It shut.", "cyberevent": {}}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "unused_fields", [{"teaser": "Sad \ud83d"}, {"note\udc00": [{"a": "\ud83d"}]}]
)
@pytest.mark.parametrize("record", [RECORD, ROW, CASIE | {"id": "a"}])
def test_unpaired_surrogate_in_unused_field_is_ignored(tmp_path, name, unused_fields, record):
    write_file_tree(
        tmp_path, {name: json.dumps(record | unused_fields, indent=1 if name == "a.json" else None)}
    )
    corpus = load_corpus(tmp_path)
    (article,) = read_articles([tmp_path])
    assert corpus.documents[0].text == article.document.text == "It shut."
    assert json.dumps(corpus.stats(), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("record", "key"),
    [(RECORD, "text"), (RECORD, "id"), (RECORD, "headline"), *((ROW, key) for key in ROW)],
)
def test_unpaired_surrogate_in_used_field_is_rejected(tmp_path, record, key):
    write_file_tree(tmp_path, {"a.jsonl": json.dumps(record | {key: "It \ud83d"})})
    with pytest.raises(InputError, match=f"line 1: .*{key}: .*half of a surrogate"):
        load_corpus(tmp_path)


def test_unpaired_surrogate_rejects_only_its_article(tmp_path):
    write_file_tree(tmp_path, {"a.json": json.dumps([{"text": "Sad \ud83d"}, RECORD])})
    error, article = read_articles([tmp_path])
    assert "item 1: text: character 4 is '\\ud83d'" in str(error)
    assert article.document.text == "It shut."


def test_unpaired_surrogate_in_python_value_is_rejected(tmp_path):
    document = Document("a", "Sad \ud83d", (Sentence(0, 5),))
    for call in (
        lambda: build_article_from_text("a", document.text),
        lambda: build_article_from_document(document),
        lambda: load_corpus([document]),
        lambda: write_documents([document], tmp_path / "a.jsonl"),
    ):
        with pytest.raises(InputError, match="half of a surrogate"):
            call()
