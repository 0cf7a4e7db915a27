"""The CASIE reader."""

import json

import pytest
from file_tree import write_file_tree

from newstune import InputError, load_corpus

TEXT = "Thieves stole the records. The theft was found in May. A patch came out."


def make_event(trigger, shift=0, subtype="Databreach", content=TEXT):
    nugget = {"startOffset": content.find(trigger) + shift, "text": trigger}
    return {"nugget": nugget, "subtype": subtype, "realis": "Actual"}


def make_article_json(*hoppers, title="Records stolen | Daily Wire Service", content=TEXT):
    events = {"hopper": [{"events": list(hopper)} for hopper in hoppers]}
    return json.dumps({"content": content, "info": {"title": title}, "cyberevent": events})


def test_casie_realigns_shifted_nuggets_and_counts_missing_ones(tmp_path):
    hoppers = (
        [make_event("The theft", 2), make_event("stole")],
        [make_event("came out", -1, "Patch"), make_event("x")],
    )
    corpus = load_corpus(
        write_file_tree(tmp_path, {"a.json": "\ufeff" + make_article_json(*hoppers)})
    )
    (document,) = corpus
    actual_mentions = [
        (document.trigger(mention), mention.chain, mention.event_type)
        for mention in document.mentions
    ]
    assert actual_mentions == [
        ("stole", 0, "Databreach"),
        ("The theft", 0, "Databreach"),
        ("came out", 1, "Patch"),
    ]
    assert document.text[slice(*document.headline)] == "Records stolen"
    assert [note.split(". ")[0] for note in corpus.notes] == [
        "Realigned 2 shifted nuggets",
        "Ignored 1 nuggets whose text is not near their offset",
    ]


@pytest.mark.parametrize(
    ("title", "headline"),
    [
        ("Flaw found - Example Security News", "Flaw found"),
        ("Flaw found - and it is bad", "Flaw found - and it is bad"),
        (None, None),
    ],
)
def test_casie_strips_site_name_from_headline(title, headline, tmp_path):
    (document,) = load_corpus(
        write_file_tree(tmp_path, {"a.json": make_article_json([make_event("stole")], title=title)})
    )
    assert (document.headline and document.text[slice(*document.headline)]) == headline
    assert document.trigger(document.mentions[0]) == "stole"


def test_casie_near_duplicate_gets_split_of_lowest_id(tmp_path):
    texts = {
        7: TEXT,
        8: "A bank was robbed by mail on Monday, its owner said.",
        9: f"{TEXT} Nobody was charged.",
        10: "Nothing else happened in the town all week.",
    }
    files = {f"{number}.json": make_article_json(content=text) for number, text in texts.items()}
    splits = {
        document.id: document.split
        for document in load_corpus(write_file_tree(tmp_path / "a", files))
    }
    assert splits == {"7": "test", "8": "dev", "9": "test", "10": "train"}
    nested_files = {"train/7.json": files["7.json"], "test/10.json": files["10.json"]}
    splits = {
        document.id: document.split
        for document in load_corpus(write_file_tree(tmp_path / "b", nested_files))
    }
    assert splits == {"7": "train", "10": "test"}


def test_casie_validation_error_names_file_and_key(tmp_path):
    with pytest.raises(
        InputError, match=r"1\.json: cyberevent -> hopper -> 0 -> events -> 0 -> nug"
    ):
        load_corpus(
            write_file_tree(tmp_path, {"1.json": make_article_json([{"subtype": "Patch"}])})
        )
