"""Split assignment from file paths, and the reporting of unread files."""

import gzip
import json

import pytest
from file_tree import write_file_tree

from newstune import InputError, load_corpus


def make_json_line(name, **fields):
    return json.dumps({"id": name, "text": f"It rained in {name}.", **fields})


def load_splits(directory):
    return {document.id: document.split for document in load_corpus(directory)}


@pytest.mark.parametrize(
    "expected_splits",
    [
        {"news_train": "train", "news_dev": "dev", "news_test": "test"},
        {"train": "train", "dev": "dev", "test": "test", "test2": "test"},
        {"TrainSet": "train", "my.val.v2": "dev", "held-out": "test"},
        {"train-00001": "train", "train-00002": "train", "eval": "eval"},
        {"newstrain": "train", "newstest": "test"},
        {"ecb_training/a": "train", "ecb_testing/b": "test"},
        {"traindocs": "train", "testa": "test", "tst": "test"},
        {"train/train_crash": "train", "test/train_derails": "test"},
        {"stories": None, "test": "test"},
        {"protest": None, "latest": None, "contest": None, "rain": None},
        {"test_run/a": None, "test_run/b": None},
    ],
)
def test_load_corpus_infers_split_from_path(tmp_path, expected_splits):
    files = {f"{name}.jsonl": make_json_line(name) for name in expected_splits}
    assert load_splits(write_file_tree(tmp_path, files)) == expected_splits


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("final.jsonl", make_json_line("b"), "final.jsonl: other files have a split"),
        (
            "dev_test.jsonl",
            make_json_line("b"),
            "dev_test.jsonl: the path implies both dev and test",
        ),
        (
            "test.jsonl",
            make_json_line("b", split="train"),
            "test.jsonl: the path implies the test split",
        ),
        (
            "test.jsonl",
            make_json_line("b", split="dev"),
            "test.jsonl: the path implies the test split.*split=dev",
        ),
        (
            "dev.jsonl",
            make_json_line("b", split="train"),
            "dev.jsonl: the path implies the dev split.*split=train",
        ),
        ("test.parquet", "PAR1", "test.parquet: the path implies the test split"),
        ("test/a.txt", "Plain text.", "a.txt: the path implies the test split"),
        ("test.json", '{"data": []}', "test.json: the path implies the test split"),
        ("test.jsonl.gz", "cut short", "test.jsonl.gz: cannot be read"),
        (
            "test.jsonl",
            make_json_line("a"),
            "test.jsonl and .*train.jsonl: 2 documents have the id 'a'",
        ),
    ],
)
def test_load_corpus_rejects_file_that_could_leak_or_lose_split(
    tmp_path, name, content, expected_message
):
    with pytest.raises(InputError, match=expected_message):
        load_corpus(write_file_tree(tmp_path, {"train.jsonl": make_json_line("a"), name: content}))


@pytest.mark.parametrize(
    "test_files",
    [
        {"test.jsonl.gz": gzip.compress(make_json_line("b").encode())},
        {"test.json": f"[{make_json_line('b')}]"},
    ],
)
def test_load_corpus_reads_compressed_or_json_test_file(tmp_path, test_files):
    write_file_tree(tmp_path, {"train.jsonl": make_json_line("a"), **test_files})
    assert load_splits(tmp_path) == {"a": "train", "b": "test"}


def test_load_corpus_follows_symlinks_without_cycles(tmp_path):
    write_file_tree(
        tmp_path,
        {"corpus/train.jsonl": make_json_line("a"), "elsewhere/b.jsonl": make_json_line("b")},
    )
    (tmp_path / "corpus/test").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/up").symlink_to("..")
    assert load_splits(tmp_path / "corpus") == {"a": "train", "b": "test"}
    (tmp_path / "elsewhere").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="corpus/test: the path implies the test split"):
        load_corpus(tmp_path / "corpus")


def test_load_corpus_reports_unread_files_and_ignores_tool_output(tmp_path):
    reported_files = {
        "train.xlsx": "PK",
        "test_results.json": '{"size": 1}',
        "notes.txt": b"\xff\xfe",
    }
    ignored_files = {
        "README.md": "",
        "test.py": "",
        ".ipynb_checkpoints/train.jsonl": make_json_line("a"),
    }
    ignored_files |= {"m/model.json": "{}", "m/weights.safetensors": ""}
    output_files = {
        "runs/x/search.yaml": "",
        "runs/x/runs.jsonl": "{}",
        "mlartifacts/1/points.csv": "a",
    }
    corpus = load_corpus(
        write_file_tree(
            tmp_path,
            {"train.jsonl": make_json_line("a"), **reported_files, **ignored_files, **output_files},
        )
    )
    assert len(corpus.documents) == 1
    for name, note in zip(sorted(reported_files), corpus.notes, strict=True):
        assert name in note


def test_load_corpus_rejects_ambiguous_name_as_training_data(tmp_path):
    write_file_tree(
        tmp_path, {"dev.jsonl": make_json_line("a"), "finaltest.jsonl": make_json_line("b")}
    )
    with pytest.raises(InputError, match=r"finaltest.jsonl: other files have a split"):
        load_corpus(tmp_path)


def test_load_corpus_keeps_explicit_splits_of_complete_corpus_file(tmp_path):
    records = [
        make_json_line("a", split="train"),
        make_json_line("b", split="test"),
        make_json_line("c"),
    ]
    write_file_tree(
        tmp_path, {"test_corpus.jsonl": "\n".join(records), "dev.jsonl": make_json_line("d")}
    )
    assert load_splits(tmp_path) == {"a": "train", "b": "test", "c": "test", "d": "dev"}


def test_load_corpus_assigns_no_split_if_all_paths_imply_the_same(tmp_path):
    write_file_tree(
        tmp_path, {"test_run_1.jsonl": make_json_line("a"), "test_run_2.jsonl": make_json_line("b")}
    )
    assert load_splits(tmp_path) == {"a": None, "b": None}


def test_load_corpus_ignores_split_word_in_single_document_file_name(tmp_path):
    article = "<ArticleInfo><Text>It rained.</Text></ArticleInfo>"
    write_file_tree(tmp_path, {"train_crash.xml": article, "test_ban.xml": article})
    assert load_splits(tmp_path) == {"test_ban": None, "train_crash": None}


def test_convert_writes_same_split_as_with_splits(tmp_path, cli):
    write_file_tree(
        tmp_path, {"all.jsonl": "\n".join(make_json_line(f"town {index}") for index in range(20))}
    )
    arguments = [tmp_path / "all.jsonl", tmp_path / "b.jsonl", "--split", "test"]
    assert cli("data", "convert", *arguments)[0] == 0
    expected_documents = load_corpus(tmp_path / "all.jsonl").with_splits().split("test")
    assert list(load_corpus(tmp_path / "b.jsonl")) == expected_documents


def test_load_corpus_accepts_aliases_of_split_field(tmp_path):
    table = "doc,text,label,subset\nb,It rained.,M1,Test"
    write_file_tree(tmp_path, {"a.jsonl": make_json_line("a", partition="train"), "b.csv": table})
    assert load_splits(tmp_path) == {"a": "train", "b": "test"}
