"""The limits on file size, compression ratio and row count."""

import bz2
import gzip
import json
import zipfile
from functools import partial

import pytest
from memory import assert_peak_memory_below

from newstune import InputError, load_corpus
from newstune.core.file_io import MAX_FILE_BYTES, check_file_size
from newstune.corpus import size_limits
from newstune.corpus.articles import stream
from newstune.corpus.articles.input_files import read_articles
from newstune.corpus.scorer_files import load_annotations


def test_oversized_file_is_rejected_without_reading_it(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)  # sparse, so it uses no disk space
    with (
        assert_peak_memory_below(50_000_000),
        pytest.raises(InputError, match="larger than the limit"),
    ):
        load_corpus(tmp_path)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_file_size_limit_applies_to_decompressed_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr(size_limits, "check_file_size", partial(check_file_size, max_bytes=1000))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a" * 1001))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"a" * 1001)
    with pytest.raises(InputError, match="larger than the limit"):
        load_corpus(tmp_path / name)


def read_all_articles(path):
    for result in read_articles([path]):
        if isinstance(result, InputError):
            raise result


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv.gz", load_corpus),
        ("a.jsonl.gz", load_corpus),
        ("a.xml.gz", load_corpus),
        ("a.conll.gz", load_annotations),
        ("a.csv.gz", read_all_articles),
        ("a.jsonl.gz", read_all_articles),
        ("a.txt.gz", read_all_articles),
    ],
)
@pytest.mark.parametrize("filler", [b"\n", b"\r", b"a"])
def test_decompression_bomb_is_rejected_in_bounded_memory(
    tmp_path, monkeypatch, name, read, filler
):
    monkeypatch.setattr(stream, "_MAX_BLANK_BYTES", 1000)  # tracing makes each line slow
    monkeypatch.setattr(size_limits, "MAX_COMPRESSION_RATIO", 10)
    # gzip members concatenate, so this expands to 512 MiB.
    (tmp_path / name).write_bytes(gzip.compress(filler * 2**20) * 512)
    with assert_peak_memory_below(100_000_000), pytest.raises(InputError, match="than the limit"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "members",
    [
        {"a.csv": b"a" * 200_000},
        {f"{index}.csv": b"a" * 90_000 for index in range(5)},
        {"a.csv.bz2": bz2.compress(b"a" * 200_000)},
    ],
)
def test_zip_over_compression_ratio_limit_is_rejected(tmp_path, monkeypatch, members):
    monkeypatch.setattr(size_limits, "RATIO_EXEMPT_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="expand by more than the limit of 100 times"):
        load_corpus(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_table_over_row_limit_is_rejected(tmp_path, monkeypatch, name):
    monkeypatch.setattr(size_limits, "MAX_ROW_COUNT", 3)

    def write_rows(row_count):
        rows = [
            {"doc": "a", "text": f"It is {index}.", "label": "M1"} for index in range(row_count)
        ]
        lines = ["doc,text,label", *(",".join(row.values()) for row in rows)]
        (tmp_path / name).write_text("\n\n".join(lines if "csv" in name else map(json.dumps, rows)))

    write_rows(3)
    assert load_corpus(tmp_path).stats()["sentences"] == 3
    write_rows(4)
    with pytest.raises(InputError, match="the limit of 3 rows"):
        load_corpus(tmp_path)
