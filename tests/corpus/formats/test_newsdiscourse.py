"""The NewsDiscourse reader."""

import zipfile

import pytest
from corpus_summaries import get_sentence_labels
from file_tree import write_file_tree

from newstune import InputError, load_corpus

TEXT = "URL http://x\n\nH Café floods\n\nS1 The café flooded.\nS2 “Awful,” she said.\n"
LABELS = "T1\tMain 29 31\tS1\nE1\tMain:T1\nT2\tDistant_Evaluation 50 52\tS2\nT3\tSpeech 51 52\t2\n"


@pytest.mark.parametrize(
    "transform",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text + "\n\n",
    ],
)
def test_newsdiscourse_reads_same_from_zip_and_directory(tmp_path, transform):
    files = {
        "train 2/Crime/Reuters_1.txt": transform(TEXT),
        "train 2/Crime/Reuters_1.ANN": transform(LABELS),
    }
    with zipfile.ZipFile(tmp_path / "train.zip", "w") as archive:
        for name, content in (files | {"__MACOSX/._Reuters_1.txt": "\0"}).items():
            archive.writestr(name, content)
    (document,) = load_corpus(tmp_path / "train.zip").documents
    assert get_sentence_labels(document) == [
        ("The café flooded.", "M1", False),
        ("“Awful,” she said.", "D3", True),
    ]
    assert (document.split, document.domain, document.source) == ("train", "crime", "reuters")
    assert load_corpus(write_file_tree(tmp_path / "my corpus", files)).documents == (document,)


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"a.ann": LABELS.replace("Main ", "Mian ")}, r"a.ann, line 1: .*'main'"),
        ({"a.ann": LABELS.replace("S2", "S9")}, "line 3: the text has no sentence S9"),
        ({"a.ann": "T1\tMain 29 31\tS1"}, "no content type for S2"),
        ({"a.ann": LABELS, "b.txt": TEXT}, "no b.ann"),
    ],
)
def test_malformed_newsdiscourse_error_names_location(tmp_path, files, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_corpus(write_file_tree(tmp_path, {"a.txt": TEXT, **files}))


def test_label_on_part_of_marker_accepts_offset_that_counts_carriage_returns(tmp_path):
    files = {"a.txt": TEXT.replace("\n", "\r\n"), "a.ann": LABELS.replace("51 52", "56 57")}
    (document,) = load_corpus(write_file_tree(tmp_path, files))
    assert [sentence.speech for sentence in document.sentences] == [False, True]


@pytest.mark.parametrize(
    ("text", "offset"),
    [(TEXT.replace("\n", "  \n"), 51), (TEXT.replace("//x", "//2"), 11)],
    ids=["trailing spaces shift the marker", "digit outside any sentence"],
)
def test_label_on_digits_is_rejected_unless_a_sentence_has_them_at_its_offset(
    tmp_path, text, offset
):
    files = {"a.txt": text, "a.ann": LABELS.replace("51 52", f"{offset} {offset + 1}")}
    with pytest.raises(InputError, match=f"a.ann, line 4: the label covers '2' at offset {offset}"):
        load_corpus(write_file_tree(tmp_path, files))
