"""Sentence tables: detection of columns, headers and quoting."""

import csv
import io
import random

import pytest
from corpus_summaries import (
    get_sentence_labels,
    get_sentence_texts,
)
from file_tree import write_file_tree

from newstune import InputError, load_corpus

EXPECTED_SENTENCES = {"a": ["The dam burst.", "Crews came."], "b": ["It rained."]}


def load_sentences(directory, name, content):
    corpus = load_corpus(write_file_tree(directory, {name: content}))
    return {document.id: get_sentence_texts(document) for document in corpus}


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.csv", "doc_id,sentence,text,label\na,1,{0},M1\na,2,{1},M2\nb,1,{2},M1"),
        ("a.csv", "doc_id,sentence,text,label\na,S2,{1},M2\nb,S1,{2},M1\na,S1,{0},M1"),
        ("a.csv", "doc_id,sentence,text,label\na,about 1,{0},M1\na,2,{1},M2\nb,1,{2},M1"),
        ("a.csv", "id,docid,text,label\n1,a,{0},M1\n2,a,{1},M2\n3,b,{2},M1"),
        ("a.csv", "Labels, second pass;;\n\ndoc;text;type\na;{0};M1\na;{1};M2\nb;{2};M1"),
        ("a.txt", "My table\nid\ttext\tlabel\na\t{0}\tM1\na\t{1}\tM2\nb\t{2}\tM1"),
        ("a.csv", "id,text,label\na,{0},M1\na,{1},M2\nid,text,label\nb,{2},M1"),
    ],
)
def test_table_reader_detects_columns_and_header(tmp_path, name, template):
    content = template.format(*EXPECTED_SENTENCES["a"], *EXPECTED_SENTENCES["b"])
    assert load_sentences(tmp_path, name, content) == EXPECTED_SENTENCES


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("doc,sentence,words,label\na,1,It rained.,M1", "'sentence' contains numbers.*words"),
        ("id,story,text,label\n1,a,It rained.,M1\n2,a,It ended.,M2", "'id' and 'story' group"),
        ("doc,article,text,label\n1,a,It rained.,M1\n2,a,It ended.,M2", "'doc' and 'article'"),
        ("id,file,text,label\n1,a,It is.,M1\n2,a,It was.,M1\n1,b,So.,M1", "'id' and 'file' group"),
        ('text,doc,label\n"We go.,a,M1\nWe end.",a,M2', "line 2: a quotation mark"),
        ("doc,text,label,label\na,It rained.,M1,M2", "two columns are named 'label'"),
        ('doc,text,label\na,"We won.,D3\na,It is so.,D3\na,Yes.",D3', "line 2: a quotation mark"),
    ],
)
def test_ambiguous_table_is_rejected_with_cause(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_sentences(tmp_path, "a.csv", content)


def test_table_notes_count_unknown_columns_and_missing_labels(tmp_path):
    content = "document,text,label,mood\na,It rained.,M1,sad\na,It ended.,,glad"
    notes = "\n".join(load_corpus(write_file_tree(tmp_path, {"a.csv": content})).notes)
    assert "(mood 2)" in notes
    assert "1 sentences without a content type" in notes


QUOTATIONS = ['"We will win.', "It is sure, he said.", 'No doubt."', '"Go," she said.', "So."]


def test_tsv_quotation_over_three_rows_stays_three_sentences(tmp_path):
    rows = "".join(f"a\t{text}\tD3\n" for text in QUOTATIONS[:3])
    assert load_sentences(tmp_path, "a.tsv", f"document\tsentence\tlabel\n{rows}") == {
        "a": QUOTATIONS[:3]
    }


@pytest.mark.parametrize("seed", range(20))
def test_tsv_round_trips_with_any_quoting_style(tmp_path, seed):
    sentences = random.Random(seed).choices([*QUOTATIONS, '"We lost."'], k=4)
    rows = [["document", "label", "sentence"], *(["a", "D3", text] for text in sentences)]
    rows = rows if seed % 2 else [row[::-1] for row in rows]
    files = ["\n".join(map("\t".join, rows))]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        file = io.StringIO()
        csv.writer(file, delimiter="\t", quoting=quoting).writerows(rows)
        files.append(file.getvalue())
    assert [load_sentences(tmp_path, "a.tsv", content) for content in files] == [
        {"a": sentences}
    ] * 3


def test_multiline_cell_is_one_sentence(tmp_path):
    content = 'doc,text,label\na,"It rained, they said,\nyes, all day, hard.",M1'
    assert load_sentences(tmp_path, "a.csv", content) == {
        "a": ["It rained, they said, yes, all day, hard."]
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            'document,sentence,content_type,speech\n1,Top,H,\n1,"Oui, café",M1,no\n1,So.,D3,yes\n',
        ),
        (
            "a.CSV",
            "\ufeff\r\nDoc ID;Text;Label;Speech\r\n;;;\r\n1;Top;h;\r\n1;Oui, café;Main;0\r\n"
            "1;So.;d3;TRUE",
        ),
        (
            "a.tsv",
            "sep=\t\nid\ttext\tlabel\tspeech\theadline\n"
            "1\tOui,\xa0cafe\u0301\tmain event\tN\tTop\n1\tSo.\tD3\tY\n",
        ),
        (
            "a.jsonl",
            '{"document": 1, "sentence": "Oui, café", "label": "M1", "speech": false, '
            '"headline": "Top"}\n'
            '\n{"document": 1, "sentence": "So.", "label": "D3", "speech": true}',
        ),
    ],
)
def test_sentence_table_variants_yield_same_document(tmp_path, name, content):
    (document,) = load_corpus(write_file_tree(tmp_path, {name: content}) / name).documents
    assert get_sentence_labels(document) == [("Oui, café", "M1", False), ("So.", "D3", True)]
    assert document.text[slice(*document.headline)] == "Top"


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("document,sentence,label\n1,Yes, no,M1", "line 2: more cells"),
        ("document,sentence,label\n1,Yes,X9", "line 2: content type 'X9'"),
        ('document,sentence,label\n1,"No" he said.,M1', "line 2: .*quot"),
        ("words,tag\nYes,M1", "expected the columns"),
    ],
)
def test_malformed_table_error_names_location(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_corpus(write_file_tree(tmp_path, {"a.csv": content}))
