"""The native format: JSON Lines and JSON."""

import bz2
import json

import pytest
from corpus_summaries import (
    get_sentence_texts,
    get_triggers_and_chains,
)
from file_tree import write_file_tree

from newstune import InputError, load_corpus, write_documents

RECORD = {
    "id": 7,
    "Text": "A data breach, at last. It leaked names.",
    "date": "2020-01-01",
    "mentions": [
        {"spans": [[27, 33]], "chain": "E2", "note": "?"},
        {"spans": [[2, 13]], "chain": "E1"},
        {"spans": [[24, 26]], "chain": "E1"},
    ],
    "subevents": [["E1", "E2"]],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps(RECORD)),
        ("a.json", json.dumps([RECORD], indent=1)),
        ("a.json", json.dumps(RECORD, indent=1)),
        ("a.ndjson.bz2", bz2.compress(json.dumps(RECORD).encode())),
    ],
)
def test_json_variants_yield_same_document(tmp_path, name, content):
    corpus = load_corpus(write_file_tree(tmp_path, {name: content}) / name)
    (document,) = corpus
    actual_mentions = get_triggers_and_chains(document)
    assert actual_mentions == [("data breach", 0), ("It", 0), ("leaked", 1)]
    assert (document.id, len(document.sentences), document.subevents) == ("7", 2, ((0, 1),))
    assert [note.partition(". First")[0] for note in corpus.notes] == [
        "Ignored 2 values under unknown keys (date 1, mentions.note 1)"
    ]


@pytest.mark.parametrize(
    ("typo", "expected_key"),
    [("mention", "mentions"), ("subevnets", "subevents"), ("chian", "chain")],
)
def test_json_key_typo_is_rejected_with_suggestion(tmp_path, typo, expected_key):
    with pytest.raises(InputError, match=f"line 1: .*{typo}: .*did you mean '{expected_key}'"):
        load_corpus(
            write_file_tree(tmp_path, {"a.jsonl": json.dumps(RECORD).replace(expected_key, typo)})
        )


def test_data_stats_reports_spans_that_cut_words(tmp_path, cli):
    write_file_tree(tmp_path, {"a.jsonl": json.dumps(RECORD).replace("[2, 13]", "[3, 14]")})
    _, stdout, stderr = cli("data", "stats", tmp_path, "--json")
    expected = "Found 1 mentions whose span cuts a word. First: 'ata breach,' at offset 3 of 7"
    assert expected in stderr
    assert expected in json.loads(stdout)["notes"]


def test_json_prepends_headline_prefix_and_reads_chain_minus_one_as_singleton(tmp_path):
    headline_record = {
        "id": "a",
        "headline": "Dam bursts",
        "text": "Dam bursts are rare.",
        "split": float("nan"),
    }
    singleton_record = {
        "id": "b",
        "text": "a b",
        "mentions": [{"spans": [[start, start + 1]], "chain": -1} for start in (0, 2)],
    }
    first, second = load_corpus(
        write_file_tree(tmp_path, {"a.json": json.dumps([headline_record, singleton_record])})
    )
    assert get_sentence_texts(first) == [headline_record["text"]]
    assert (first.headline, first.split) == ((0, 10), None)
    assert len({mention.chain for mention in second.mentions}) == 2


def test_jsonl_round_trips(tmp_path, sample):
    write_documents(sample.documents, tmp_path / "copy.jsonl")
    reloaded = load_corpus(tmp_path / "copy.jsonl")
    assert (reloaded.documents, reloaded.digest) == (sample.documents, sample.digest)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ('{"id": "a", "text": "b", "sentences": [{"start": 0, "end": 9}]}', "line 1: .*outside"),
        (b"\x89PNG\r\n\xff", "not UTF-8"),
        ("", "no documents"),
    ],
)
def test_malformed_json_lines_error_names_location(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_corpus(write_file_tree(tmp_path, {"a.jsonl": content}))
