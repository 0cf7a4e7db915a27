"""Sentence segmentation of plain text."""

import random
import re
import textwrap
from itertools import accumulate

import pytest
from corpus_summaries import (
    get_sentence_texts,
)

from newstune import load_corpus
from newstune.corpus.segmentation.sentences import split_sentences


def split_into_texts(text):
    return [" ".join(text[start:end].split()) for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["The fire began at 9 p.m. Tuesday in a warehouse."],
        ['"Where were the warnings?" Pell asked.'],
        ["“Stop!” Kay Oto, the mayor, shouted.", "“Why?”", "The crowd was silent."],
        ["The office of Rep. Kay Oto, D-N.Y., was shut."],
        ["Lt. Col. Bo Ek met the U.S. Secretary of State in Troy, Ill., on Jan. 5."],
        ['"Why now?" Mayor Kay Oto of Troy later asked.', '"Get out!" Élise Roy screamed.'],
        ['He shouted, "Get out!"', "Police said the man fled."],
        [
            "It lies 5 mi. north of a mill that shut on Wed. Oct. 5.",
            "He sued the VA.",
            "Crews came.",
        ],
        ["&quot;It is over.&quot;", "Crews came."],
        ["It was built with ASP.NET."],
        ["It was big in the '90s.", "It split in 2001.", "The fans' vigil was on Monday."],
        [
            "He left at 9 p.m.",
            "The mill shut last month.",
            "Police said he was ill.",
            "Crews came.",
        ],
    ],
)
def test_split_sentences_handles_abbreviations_and_quotations(sentences):
    assert split_into_texts(" ".join(sentences)) == sentences


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\n\n", "\n \n", "\r\n\t\r\n", "\r\r"])
def test_split_sentences_ends_at_paragraph_despite_open_quotation(separator):
    paragraphs = [
        ["By Kay Oto"],
        ['"We lost the mill.'],
        ['"We will build again," she said.', "Crews came.", '"Good," he said.'],
        ["A crew at the mill on Monday"],
        ["Rain is due."],
    ]
    assert split_into_texts(separator.join(map(" ".join, paragraphs))) == [
        sentence for paragraph in paragraphs for sentence in paragraph
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["Crews clear the bridge over the river on Monday morning", "Rain is due."],
        ["What the mayor said", "Crews are ready.", "What to watch for", "www.example.com"],
    ],
)
def test_split_sentences_treats_unpunctuated_line_as_paragraph(lines):
    assert split_into_texts("\n".join(lines)) == lines


@pytest.mark.parametrize("width", [30, 45, 60, 72, 100])
@pytest.mark.parametrize("separator", ["\n", "\n\n"])
def test_split_sentences_is_invariant_to_hard_wrapping(sample, width, separator):
    for document in sample:
        sentences = get_sentence_texts(document)
        paragraphs = [
            " ".join(sentences[start : start + 3]) for start in range(0, len(sentences), 3)
        ]
        wrapped = (
            textwrap.fill(paragraph, width, break_on_hyphens=False) for paragraph in paragraphs
        )
        assert split_into_texts(separator.join(wrapped)) == split_into_texts(
            "\n\n".join(paragraphs)
        )


@pytest.mark.parametrize("seed", range(30))
def test_split_sentences_covers_every_character_once(seed):
    tokens = ["It", "ran", "Mr.", "?", '"', "."]
    tokens += ["\n", "\r\n", " ", " ", "\xa0", "\f", "é", "…", "said"]
    text = "".join(random.Random(seed).choices(tokens, k=80))
    assert "".join(split_into_texts(text)).replace(" ", "") == "".join(text.split())


def test_split_sentences_reaches_98_f1_on_newsdiscourse(reference_data_directory):
    correct_count = predicted_count = gold_count = 0
    for document in load_corpus("newsdiscourse").split("validation"):
        sentences = get_sentence_texts(document)
        ends = [end - 1 for end in accumulate(len(sentence) + 1 for sentence in sentences[:-1])]
        lines = "\n".join(sentences)
        assert set(ends) <= {end for _, end in split_sentences(lines)}
        # The end of a caption or subheading without final punctuation is undetectable.
        gold_ends = {end for end in ends if re.search(r"[.?!…]\W*$", lines[end - 6 : end])}
        predicted_ends = {end for _, end in split_sentences(" ".join(sentences))[:-1]}
        correct_count += len(predicted_ends & gold_ends)
        predicted_count += len(predicted_ends)
        gold_count += len(gold_ends)
    assert 200 * correct_count / (predicted_count + gold_count) >= 98
