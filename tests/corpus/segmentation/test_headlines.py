"""Headline detection in the first line of a plain text."""

import json
import textwrap

import pytest
from corpus_summaries import (
    get_sentence_texts,
)
from file_tree import write_file_tree

from newstune.corpus.articles.article import build_article_from_text
from newstune.corpus.articles.input_files import read_articles

BODY = "Crews closed the road. They will return."


def get_headline(document):
    return document.text[slice(*document.headline)] if document.headline else None


@pytest.mark.parametrize("separator", ["\n", "\n\n", "\r\n\u200b\r\n"])
@pytest.mark.parametrize(
    "line",
    [
        "Ferry runs aground",
        "Was the ferry safe?",
        "Storm reaches the eastern U.S.",
        "Gov. Oto visits St. Anne as rain ends",
        "Flooded again? Here is what to do",
        "Mayor: 'We will rebuild'",
    ],
)
def test_headline_form_is_detected(line, separator):
    document = build_article_from_text("a", line + separator + BODY).document
    assert (get_headline(document), len(document.sentences)) == (line, 2)


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        "A ferry ran aground.",
        "A ferry ran aground.\u200b",
        "A ferry ran aground. Nobody knows why",
        "“We will rebuild.”",
        "A ferry ran aground.[1]",
        "The storm reached the eastern U.S.",
        "TROY (Wire) - Storms reach the U.S.",
        'Oto said, "Why us?"',
        "Officials gave this advice:",
        " ".join(["Rain"] * 31),
    ],
)
def test_lead_paragraph_is_not_headline(line, separator):
    document = build_article_from_text("a", line + separator + BODY).document
    assert (document.headline, document.sentences[0].start) == (None, 0)


@pytest.mark.parametrize("width", [50, 60, 72])
def test_first_line_of_wrapped_text_is_not_headline(sample, width):
    for source in sample:
        sentences = get_sentence_texts(source)
        body = textwrap.fill(" ".join(sentences), width, break_on_hyphens=False)
        assert build_article_from_text("a", body).document.headline is None
        assert (
            get_headline(build_article_from_text("a", f"Rain ends\n{body}").document) == "Rain ends"
        )


def test_byline_does_not_continue_headline():
    document = build_article_from_text("a", f"Ferry runs aground\nby Kay Oto\n{BODY}").document
    assert get_headline(document) == "Ferry runs aground"


@pytest.mark.parametrize(
    "text", [BODY, f"It sank.\n{BODY}", f"\u200b\nIt\xa0sank.\u200b\r\n{BODY}"]
)
def test_explicit_title_is_headline_regardless_of_form(tmp_path, text):
    record = json.dumps({"title": "It sank.", "text": text})
    (article,) = read_articles([write_file_tree(tmp_path, {"a.jsonl": record})])
    assert (get_headline(article.document), len(article.document.sentences)) == ("It sank.", 2)


def test_lead_paragraph_in_article_table_is_not_headline(tmp_path):
    (article,) = read_articles(
        [write_file_tree(tmp_path, {"a.csv": f'id,text\na,"It sank.\n\n{BODY}"'})]
    )
    assert (article.document.headline, len(article.document.sentences)) == (None, 3)
