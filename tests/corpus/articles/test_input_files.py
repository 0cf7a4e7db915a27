"""Reading the article files that `predict` takes as input."""

import gzip
import io
import json
import subprocess
import sys

import ldc
import pytest
from corpus_summaries import (
    get_segment_texts,
)
from file_tree import write_file_tree

from newstune import InputError
from newstune.core import file_io
from newstune.corpus.articles import stream
from newstune.corpus.articles.input_files import read_articles

ROWS = [
    {"id": "a", "headline": "Dam bursts", "text": "The dam burst, they said. Crews came."},
    {"id": "b", "headline": "Rain", "text": "It rained."},
]
EXPECTED_SEGMENTS = {
    "a": ["Dam bursts", "The dam burst, they said.", "Crews came."],
    "b": ["Rain", "It rained."],
}
TABLE = "".join(f"{row['id']}\t{row['headline']}\t{row['text']}\n" for row in ROWS)


def read_segments(*paths):
    segments = {}
    for article in read_articles(paths):
        document = article.document
        segments[document.id] = get_segment_texts(document)
    return segments


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(ROWS)),
        ("a.JSON", "\ufeff\n" + json.dumps(ROWS, indent=2)),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.txt", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl.gz", gzip.compress("\n".join(map(json.dumps, ROWS)).encode())),
        ("a.csv", "Stories\nID;Title;Text\n" + TABLE.replace("\t", ";")),
        ("a.txt", f"id\theadline\ttext\n{TABLE}"),
        (
            "a.csv",
            'doc,text,label\na,Dam bursts,H\na,"The dam burst, they said.",X\na,Crews came.,\n'
            "b,Rain,H\nb,It rained.,M1",
        ),
    ],
)
def test_read_articles_parses_json_and_tables(tmp_path, name, content):
    write_file_tree(tmp_path, {name: content})
    assert read_segments(tmp_path / name) == read_segments(tmp_path) == EXPECTED_SEGMENTS


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.json", '{"articles": [\n]}', "the key `text`"),
        ("a.csv", "words,tag\nIt rained.,M1", "expected the columns"),
        ("a.html", "<p>It rained.</p>", "not plain text"),
        ("a.xml", "<Document/>", "not plain text"),
        ("a.jsonl", '{"text": "It rained.", "headlin": "Rain"}', "did you mean 'headline'"),
    ],
)
def test_read_articles_yields_error_for_invalid_file(tmp_path, name, content, expected_message):
    (error,) = read_articles([write_file_tree(tmp_path, {name: content}) / name])
    assert isinstance(error, InputError)
    assert expected_message in str(error)


def test_read_articles_preserves_ldc_id_and_offsets(tmp_path, sample):
    source, _ = ldc.render_document(sample.documents[0], "NYT_1")
    (article,) = read_articles([write_file_tree(tmp_path, {"NYT_1.xml": source})])
    assert (article.document.id, article.document.text) == ("NYT_1", source)
    assert len(article.document.sentences) >= len(sample.documents[0].sentences)


def test_read_articles_skips_hidden_directories_and_reports_other_files(tmp_path, capfd):
    files = {"a.txt": "It rained.", ".ipynb_checkpoints/a.txt": "It", "b.pdf": "", "c.json": "[1]"}
    assert list(read_segments(write_file_tree(tmp_path, files))) == [str(tmp_path / "a.txt")]
    stderr = capfd.readouterr().err
    assert "b.pdf" in stderr
    assert "c.json" in stderr


@pytest.mark.parametrize("redirect", ["> out.jsonl", ">> out.jsonl", "| tee out.jsonl"])
def test_read_articles_skips_redirected_output_file(tmp_path, redirect):
    program = """
from newstune.corpus.articles.input_files import read_articles
from newstune.corpus.formats.jsonl import render_documents
for line in render_documents(article.document for article in read_articles(["."])):
    print(line, end="", flush=True)
"""
    write_file_tree(tmp_path, {"a.txt": "It rained.", ".echo.py": program})
    command = f"{sys.executable} .echo.py {redirect}"
    subprocess.run(command, shell=True, cwd=tmp_path, timeout=60, check=True)
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 1


def test_read_articles_rejects_long_json_line_and_continues(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "_MAX_TEXT_BYTES", 20)
    for module in (stream, file_io):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 50)
    lines = [json.dumps({"text": "It rained. " * count}) for count in (2, 20, 3)]
    first, error, third = read_articles([write_file_tree(tmp_path, {"a.jsonl": "\n".join(lines)})])
    assert "line 2: longer than the limit" in str(error)
    assert (len(first.document.sentences), len(third.document.sentences)) == (2, 3)


class InfiniteLineStream(io.RawIOBase):
    """A stdin whose first line never ends. It fails the test once 100 MB have been read."""

    byte_count = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        self.byte_count += len(buffer)
        assert self.byte_count < 100_000_000
        buffer[:] = b"a" * len(buffer)
        return len(buffer)


def test_read_articles_stops_infinite_line_at_text_limit(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(InfiniteLineStream())))
    (error,) = read_articles(["-"])
    assert "longer than the limit of 1,000,000 characters" in str(error)
