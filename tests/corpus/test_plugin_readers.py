"""Corpus readers that plugins provide."""

import gzip
import zipfile

import pytest
from corpus_summaries import (
    get_sentence_labels,
)
from file_tree import write_file_tree
from plugins import install_plugin

from newstune import InputError, load_corpus
from newstune.core.labels import ANY_LABELS
from newstune.corpus.scorer_files import load_annotations

PLUGIN_SOURCE = """
import json

from newstune.corpus.document_builder import from_sentences
from newstune.corpus.formats.reader import CorpusReader


def read_stories(file):
    for story in file.text().split("\\n\\n"):
        headline, *lines = story.splitlines()
        pairs = [line.split(": ") for line in lines]
        yield from_sentences(headline.lower(), headline, [(text, tag) for tag, text in pairs])


def read_wire(file):
    return from_sentences(file.name, "", json.loads(file.text())["wire"])


STORIES = CorpusReader([".story"], read_stories)
WIRE = CorpusReader([".json", ".md"], read_wire, lambda file: "wire" in json.loads(file.text()))
FALLBACK_WIRE = CorpusReader([".json"], read_wire)
NOT_DOCUMENTS = CorpusReader([".story"], lambda file: [file.text()])
"""
STORY = "Dam\nMain: It burst.\nd3: Awful."
WIRE = '{"id": "native", "text": "It rained.", "wire": [["It burst.", "M1"]]}'


@pytest.fixture
def install_readers(tmp_path_factory):
    def install(**attributes):
        site_directory = tmp_path_factory.mktemp("site")
        return install_plugin(
            site_directory, "my-readers", PLUGIN_SOURCE, {"corpus_readers": attributes}
        )

    return install


def test_plugin_documents_get_splits_and_normalized_labels(tmp_path, install_readers):
    stories = "\n\n".join(f"Fire {index}\nM1: Mill {index} burned." for index in range(6))
    write_file_tree(tmp_path, {"train.story.gz": gzip.compress(stories.encode())})
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("test.STORY", STORY)
    with install_readers(stories="STORIES", wire="WIRE"):
        corpus = load_corpus(tmp_path).with_splits()
    (document,) = corpus.split("test")
    assert get_sentence_labels(document) == [("It burst.", "M1", None), ("Awful.", "D3", None)]
    assert len(corpus.split("train")) == 5
    assert corpus.plugins == {"corpus_readers": {"stories": "my-readers"}}


def test_load_annotations_reads_plugin_format(tmp_path, install_readers):
    story = write_file_tree(tmp_path, {"a.story": STORY}) / "a.story"
    with install_readers(stories="STORIES"):
        assert list(load_annotations(story)) == ["dam"]


def test_plugin_labels_are_validated(tmp_path, install_readers):
    write_file_tree(tmp_path, {"a.story": "Dam\nlead: It burst.\nmain: Awful."})
    with install_readers(stories="STORIES"):
        for label_choice in (["main", "lead"], ANY_LABELS):
            (document,) = load_corpus(tmp_path, label_choice)
            assert [label for _, label, _ in get_sentence_labels(document)] == ["lead", "main"]
        with pytest.raises(InputError, match=r"a.story, document dam, sentence 1: .*`labels"):
            load_corpus(tmp_path)


def test_plugin_overrides_built_in_reader_only_if_it_recognizes_file(tmp_path, install_readers):
    write_file_tree(
        tmp_path, {"a.json": WIRE, "b.json": '{"wire": [["So.", "M1"]]}', "README.md": WIRE}
    )
    with install_readers(wire="WIRE"):
        assert [document.id for document in load_corpus(tmp_path)] == ["a.json", "b.json"]
    with install_readers(wire="FALLBACK_WIRE"):
        assert [document.id for document in load_corpus(tmp_path)] == ["native", "b.json"]


@pytest.mark.parametrize(
    ("attributes", "content", "expected_message"),
    [
        ({"s": "STORIES"}, "Dam\nNo label.", "a.story: the corpus reader 's' .*ValueError"),
        ({"s": "NOT_DOCUMENTS"}, STORY, "a.story: the corpus reader 's' .*got str"),
        ({"s": "STORIES"}, f"{STORY}\n\n{STORY}", "a.story: 2 documents have the id 'dam'"),
        ({"s": "STORIES", "t": "STORIES"}, STORY, "a.story: .*'s' and 't' both"),
        (
            {"s": "MISSING"},
            STORY,
            "a.story: unsupported file extension.*\n.*'s' of my-readers cannot be imported",
        ),
    ],
)
def test_plugin_failure_raises_input_error(
    tmp_path, install_readers, attributes, content, expected_message
):
    write_file_tree(tmp_path, {"a.story": content})
    with install_readers(**attributes), pytest.raises(InputError, match=expected_message):
        load_corpus(tmp_path)


def test_broken_plugin_does_not_stop_built_in_readers(tmp_path, install_readers):
    write_file_tree(tmp_path, {"a.json": '{"id": "a", "text": "So."}\n{"id": "b", "text": "No."}'})
    with install_readers(broken="MISSING", wire="WIRE"):
        corpus = load_corpus(tmp_path)
        assert load_corpus("sample").notes == ()
    assert (len(corpus), corpus.plugins) == (2, {})
    import_error, recognition_error = corpus.notes
    assert "'broken' of my-readers cannot be imported" in import_error
    assert "'wire' could not test it: JSONDecodeError" in recognition_error
