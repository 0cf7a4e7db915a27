"""The export formats of annotation tools and crawlers."""

import csv
import io
import json

import pytest
from corpus_summaries import (
    get_segment_texts,
    get_sentence_labels,
)
from file_tree import write_file_tree

from newstune import InputError, load_corpus
from newstune.corpus.articles.input_files import read_articles

LABELS = ["lead", "body"]
ROWS = [
    {"document": "a", "text": "A ferry sank.", "label": "lead"},
    {"document": "a", "text": "It was old.", "label": "body"},
]
EXPECTED_LABELS = [(row["text"], row["label"], None) for row in ROWS]


@pytest.fixture(params=["a.csv", "a.tsv", "a.json", "a.jsonl"])
def write_rows(request, tmp_path):
    """Return a function that writes rows in the parametrized format and returns the path."""
    name = request.param

    def write(rows):
        if name == "a.json":
            content = json.dumps(rows)
        elif name == "a.jsonl":
            content = "\n".join(map(json.dumps, rows))
        else:
            file = io.StringIO()
            writer = csv.DictWriter(file, rows[0], delimiter="," if name == "a.csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
            content = file.getvalue()
        return write_file_tree(tmp_path, {name: content}) / name

    return write


def read_labels(path):
    (document,) = load_corpus(path, LABELS)
    return get_sentence_labels(document)


def test_rejected_and_ignored_rows_are_dropped_and_counted(write_rows):
    path = write_rows(
        [
            ROWS[1] | {"sentence_id": 3, "answer": "accept"},
            ROWS[0] | {"sentence_id": 1, "answer": "reject", "label": "body"},
            ROWS[0] | {"sentence_id": 2, "answer": "ignore", "text": "Share this.", "label": "?"},
            ROWS[0] | {"sentence_id": 1, "answer": "accept"},
        ]
    )
    assert read_labels(path) == EXPECTED_LABELS
    assert "2 rows by their `answer` (reject 1, ignore 1)" in load_corpus(path, LABELS).notes[0]


def test_rejected_document_is_dropped(tmp_path):
    records = [{"id": answer, "text": "So.", "answer": answer} for answer in ("reject", "accept")]
    corpus = load_corpus(write_file_tree(tmp_path, {"a.json": json.dumps(records)}))
    assert [document.id for document in corpus] == ["accept"]


EXTRA_FIELD_FACTORIES = {
    "annotator": lambda index, annotator: {"annotator": annotator},
    "session": lambda index, annotator: {"_session_id": f"news-{annotator}"},
    "task": lambda index, annotator: {"id": index},
    "position": lambda index, annotator: {"sentence_id": index},
}


def annotate_twice(make_extra_fields):
    return [
        row | make_extra_fields(index, annotator)
        for annotator in (1, 2)
        for index, row in enumerate(ROWS)
    ]


@pytest.mark.parametrize(
    "make_extra_fields", [*EXTRA_FIELD_FACTORIES.values(), lambda index, annotator: {}]
)
def test_conflicting_annotator_rows_are_rejected(write_rows, make_extra_fields):
    rows = annotate_twice(make_extra_fields)
    rows[-1]["label"] = "lead"
    path = write_rows(rows)
    with pytest.raises(InputError, match=r"'lead' here and 'body' at .*row for each annotator"):
        read_labels(path)


@pytest.mark.parametrize("make_extra_fields", EXTRA_FIELD_FACTORIES.values())
def test_agreeing_annotator_rows_are_merged(write_rows, make_extra_fields):
    assert read_labels(write_rows(annotate_twice(make_extra_fields))) == EXPECTED_LABELS
    assert read_labels(write_rows(annotate_twice(make_extra_fields)[:3])) == EXPECTED_LABELS


def test_empty_sentences_are_rejected_before_merging_repeats(write_rows):
    with pytest.raises(InputError, match="has no sentence"):
        read_labels(write_rows([row | {"text": ""} for row in ROWS]))


def test_read_articles_merges_annotator_rows(tmp_path):
    table = "doc,text,label,annotator\na,It sank.,x,1\na,It sank.,y,2\na,So.,x,1\na,So.,x,2"
    (article,) = read_articles([write_file_tree(tmp_path, {"a.csv": table})])
    assert article.document.text == "It sank.\nSo."


@pytest.mark.parametrize("has_numbers", [False, True])
def test_sentence_repeated_within_article_is_kept(write_rows, has_numbers):
    rows = [row | {"annotator": 1} for row in [*ROWS, ROWS[0] | {"label": "body"}]]
    if has_numbers:
        rows = [row | {"sentence_id": index, "annotator": index} for index, row in enumerate(rows)]
    assert read_labels(write_rows(rows)) == [*EXPECTED_LABELS, ("A ferry sank.", "body", None)]


@pytest.mark.parametrize("key", ["label", "labels", "accept"])
@pytest.mark.parametrize(
    "wrap", [lambda label: [label], lambda label: json.dumps({"choices": [label]})]
)
def test_single_element_label_list_is_unwrapped(write_rows, key, wrap):
    rows = [{"document": "a", "text": row["text"], key: wrap(row["label"])} for row in ROWS]
    assert read_labels(write_rows(rows)) == EXPECTED_LABELS


def test_label_list_may_be_empty_or_mark_headline(write_rows):
    path = write_rows([ROWS[0] | {"label": ["H"]}, ROWS[1] | {"label": []}])
    assert read_labels(path) == [("It was old.", None, None)]


def test_label_list_with_two_elements_is_rejected(write_rows):
    with pytest.raises(InputError, match=r"takes one label.*\['lead', 'body'\]"):
        read_labels(write_rows([ROWS[0] | {"label": LABELS}]))


def test_custom_label_with_list_syntax_is_not_unwrapped(write_rows):
    (document,) = load_corpus(write_rows([ROWS[0] | {"label": ["a"]}]), ["['a']", "['b']"])
    assert document.sentences[0].content_type == "['a']"


def test_label_list_in_document_record_is_unwrapped(tmp_path):
    sentences = [{"start": 0, "end": 3, "content_type": ["lead"]}]
    write_file_tree(
        tmp_path, {"a.jsonl": json.dumps({"id": "a", "text": "So.", "sentences": sentences})}
    )
    assert read_labels(tmp_path) == [("So.", "lead", None)]


@pytest.mark.parametrize("key", ["maintext", "body", "articleBody", "content"])
@pytest.mark.parametrize("empty_text", [{}, {"text": None}])
def test_read_articles_accepts_text_key_aliases(write_rows, key, empty_text):
    record = {"title": "Ferry sinks", **empty_text, key: "It sank. Crews came."}
    (article,) = read_articles([write_rows([record])])
    document = article.document
    segments = get_segment_texts(document)
    assert segments == ["Ferry sinks", "It sank.", "Crews came."]


def test_load_corpus_accepts_maintext_key(tmp_path):
    write_file_tree(
        tmp_path, {"a.json": json.dumps({"id": "a", "text": None, "maintext": "It sank."})}
    )
    assert load_corpus(tmp_path).documents[0].text == "It sank."
