"""Corpora with custom labels, in every format that has labels."""

import csv
import io
import json
from dataclasses import replace

import pytest
from file_tree import write_file_tree

from newstune import InputError, Mention, load_corpus, score, write_documents
from newstune.api import article_html
from newstune.core.content_types import CONTENT_TYPES
from newstune.core.labels import ANY_LABELS
from newstune.corpus.articles.input_files import read_articles
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import from_sentences
from newstune.corpus.formats import jsonl
from newstune.corpus.ingestion import read_documents
from newstune.corpus.label_validation import collect_labels
from newstune.corpus.loader import get_corpus_reference

LABELS = [
    *["NA", "H", "None", "null", "speech", "m1", "main", "0", "1", "01", "true"],
    *["a,b", "a.b", "=1+1", "<b>", "Überblick", "背景"],
]


def make_document(labels, name="a"):
    return from_sentences(
        name, "", [(f"Fact {index}.", label) for index, label in enumerate(labels)]
    )


def format_table(labels, delimiter=","):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(["document", "sentence", "label"])
    writer.writerows(["a", f"Fact {index}.", label] for index, label in enumerate(labels))
    return file.getvalue()


def format_json_rows(labels):
    rows = [
        {"doc": "a", "text": f"Fact {index}.", "label": label} for index, label in enumerate(labels)
    ]
    return json.dumps(rows)


def format_json_lines(labels):
    (line,) = jsonl.render_documents([make_document(["x"] * len(labels))])
    record = json.loads(line)
    for sentence, label in zip(record["sentences"], labels, strict=True):
        sentence["content_type"] = label
    return json.dumps(record)


def format_brat_files(labels):
    text = "".join(f"S{index} Fact {index}.\n" for index in range(1, len(labels) + 1))
    tags = "".join(f"T{index}\t{label} 0 2\tS{index}\n" for index, label in enumerate(labels, 1))
    return {"a.txt": text, "a.ann": tags}


FORMATS = {
    "csv": lambda labels: {"a.csv": format_table(labels)},
    "tsv": lambda labels: {"a.tsv": format_table(labels, "\t")},
    "json": lambda labels: {"a.json": format_json_rows(labels)},
    "jsonl": lambda labels: {"a.jsonl": format_json_lines(labels)},
    "brat": format_brat_files,
}


@pytest.mark.parametrize("file_format", FORMATS)
def test_custom_labels_round_trip_as_strings(tmp_path, file_format):
    directory = write_file_tree(tmp_path / "corpus", FORMATS[file_format](LABELS))
    corpus = load_corpus(directory, LABELS)
    assert collect_labels(corpus) == LABELS
    assert collect_labels(load_corpus(directory, ANY_LABELS)) == LABELS
    write_documents(corpus, tmp_path / "copy.jsonl")
    assert read_documents(tmp_path / "copy.jsonl", ReadDiagnostics(), LABELS) == list(corpus)


@pytest.mark.parametrize("file_format", ["json", "jsonl"])
def test_load_corpus_converts_json_numbers_and_booleans_to_labels(tmp_path, file_format):
    write_file_tree(tmp_path, FORMATS[file_format]([0, 1, True, False, None, 2.5]))
    expected = ["0", "1", "true", "false", "2.5"]
    assert collect_labels(load_corpus(tmp_path, expected)) == expected


@pytest.mark.parametrize("file_format", FORMATS)
def test_unknown_label_error_names_location_and_setting(tmp_path, file_format):
    write_file_tree(tmp_path, FORMATS[file_format](["M1", "lead"]))
    location_pattern = r"a\.\w+, (line|item) \d.*"
    with pytest.raises(InputError, match=rf"{location_pattern}'lead'.*`labels: \[A, B\]`"):
        load_corpus(tmp_path)
    with pytest.raises(
        InputError, match=f"{location_pattern}'M1' is not one of 'lead', 'main'.*`labels`"
    ):
        load_corpus(tmp_path, ["lead", "main"])


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("labels", [None, ANY_LABELS, CONTENT_TYPES[::-1]])
def test_load_corpus_normalizes_content_type_aliases(tmp_path, file_format, labels):
    write_file_tree(tmp_path, FORMATS[file_format](["Main", "d3", "previous_event"]))
    assert collect_labels(load_corpus(tmp_path, labels)) == ["M1", "D3", "C1"]


@pytest.mark.parametrize(
    ("raw_labels", "labels", "has_headline"),
    [
        (["H", "low", "top"], ["low", "top"], True),
        (["H", "low", "top"], ["low", "top", "h"], False),
        (["H", "low", "top"], ANY_LABELS, True),
        (["low", "H", "top"], ANY_LABELS, False),
        (["H", "NA", "H"], ANY_LABELS, False),
        (["M1", "H", "D1"], ANY_LABELS, True),
    ],
)
def test_h_marks_headline_unless_it_is_a_label(tmp_path, raw_labels, labels, has_headline):
    write_file_tree(tmp_path, {"a.csv": format_table(raw_labels)})
    (document,) = load_corpus(tmp_path, labels)
    assert bool(document.headline) == has_headline
    assert len(document.segments) == 3


def test_load_corpus_validates_labels_of_in_memory_documents(tmp_path):
    documents = [make_document(["Lead", "m1"])]
    corpus = load_corpus(documents, ["lead", "m1"])
    assert collect_labels(corpus) == ["lead", "m1"]
    assert load_corpus(corpus, ["m1", "lead"]) is corpus
    for corpus_input in (documents, corpus):
        with pytest.raises(InputError, match=r"document a, sentence 1: .*labels: \[A, B\]"):
            load_corpus(corpus_input)


def test_get_corpus_reference_returns_source_path_with_custom_labels(tmp_path):
    write_file_tree(tmp_path, {"a.csv": format_table(["H", "main"])})
    assert get_corpus_reference(load_corpus(tmp_path, ["main", "H", "unused"])) == str(tmp_path)


def test_mention_content_types_maps_custom_labels_to_na():
    document = make_document(["H", "lead", "M1"])
    mentions = [Mention(((start, start + 4),), 0) for start, _ in document.segments]
    assert replace(document, mentions=mentions).get_mention_content_types() == ["NA", "NA", "M1"]


def test_data_commands_accept_custom_labels(tmp_path, cli):
    table = write_file_tree(tmp_path, {"a.csv": format_table([*LABELS, "H"])}) / "a.csv"
    output_path = tmp_path / "b.jsonl"
    assert cli("data", "convert", table, output_path, "--labels", *LABELS)[0] == 0
    _, stdout, _ = cli("data", "stats", output_path, "--labels", *LABELS, "--json")
    assert json.loads(stdout)["content_types"] == {**dict.fromkeys(LABELS, 1), "H": 2}


def test_score_and_read_articles_accept_any_labels(tmp_path):
    document = replace(make_document(["H", "main", "H"]), mentions=(Mention(((0, 4),), 0),))
    write_documents([document], tmp_path / "a.jsonl")
    assert score(tmp_path / "a.jsonl", [document])["b3"] == 100
    write_file_tree(tmp_path, {"b.csv": format_table(["H", "main", "H"])})
    table_article, json_article = read_articles([tmp_path / "b.csv", tmp_path / "a.jsonl"])
    assert json_article.document == document
    assert table_article.document.segments == document.segments


def test_article_html_describes_only_built_in_content_types():
    document = make_document(["M1"])
    predicted = replace(document.sentences[0], probabilities={"M1": 0.6, "M2": 0.4})
    assert "main event" in "".join(article_html.render_html([document]))
    page = "".join(article_html.render_html([replace(document, sentences=(predicted,))]))
    assert "main event" not in page
    assert 'title="M1 60% M2 40%"' in page


def test_article_html_escapes_labels_and_assigns_distinct_colours():
    labels = [*LABELS, '"><script>alert(1)</script>']
    page = "".join(
        article_html.render_html([make_document(labels[:3]), make_document(labels, "b")])
    )
    legend = [line for line in page.splitlines() if line.lstrip().startswith("<li style")]
    colours = {line.split('"')[1] for line in legend}
    assert len(legend) == len(colours) == len(labels)
    assert "<b>&lt;b&gt;</b>" in page
    assert "<script>alert" not in page
