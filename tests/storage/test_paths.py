from pathlib import Path

import pytest

from newstune.core.config import Config
from newstune.storage.paths import (
    LocalPath,
    iter_candidate_paths,
    normalize_corpus_reference,
    to_portable_path,
)


@pytest.mark.parametrize(
    ("path", "export_directory", "expected_path"),
    [
        ("/home/me/project/data/a.csv", "/home/me/project/runs/x", "data/a.csv"),
        ("/home/me/corpora/a.csv", "/scratch/runs/x", "corpora/a.csv"),
        ("/home/other/secret/a.csv", "/home/me/runs/x", "a.csv"),
        ("/mnt/lab/a.csv", "/scratch/runs/x", "a.csv"),
        ("/scratch/hieve", "/scratch/runs/x", "./hieve"),
        ("hieve", "/scratch/runs/x", "hieve"),
    ],
)
def test_portable_path_is_relative_to_common_ancestor(
    path, export_directory, expected_path, monkeypatch
):
    monkeypatch.setenv("HOME", "/home/me")
    assert to_portable_path(path, Path(export_directory)) == expected_path


def test_moved_export_resolves_path_from_cache_record(tmp_path, monkeypatch):
    file = tmp_path / "author/data/only-here.csv"
    file.parent.mkdir(parents=True)
    file.touch()
    stored_path = to_portable_path(str(file), tmp_path / "author/runs/x")
    assert list(iter_candidate_paths(stored_path, tmp_path / "other")) == [file]
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "empty"))
    assert list(iter_candidate_paths(stored_path, tmp_path / "other")) == []
    assert list(iter_candidate_paths(stored_path, tmp_path / "author/runs/x")) == [file]


def test_candidate_paths_are_ordered_by_longest_matching_suffix(tmp_path):
    exact_match, name_match = tmp_path / "a/b/data/x.csv", tmp_path / "a/x.csv"
    for file in (exact_match, name_match):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    for stored_path in ("data/x.csv", "/missing/a/b/c/data/x.csv"):
        candidate_paths = iter_candidate_paths(stored_path, tmp_path / "a/b/run")
        assert list(candidate_paths) == [exact_match, name_match]


class ConfigWithPath(Config):
    file: LocalPath


def resolve_stored_path(stored_path, base_directory):
    return ConfigWithPath.parse({"file": stored_path}, "", base_directory).file


def test_local_path_does_not_resolve_by_file_name_alone(tmp_path):
    (tmp_path / "words.txt").touch()
    for stored_path in ("/gone/words.txt", "lists/words.txt"):
        assert resolve_stored_path(stored_path, tmp_path / "run") == stored_path
    assert resolve_stored_path("words.txt", tmp_path / "run") == str(tmp_path / "words.txt")


def test_candidate_paths_exclude_search_directory_named_after_corpus(tmp_path):
    (tmp_path / "kbp").mkdir()
    (tmp_path / "runs/kbp").mkdir(parents=True)
    (tmp_path / "runs/kbp/runs.jsonl").touch()
    assert list(iter_candidate_paths("kbp", tmp_path / "runs/kbp/model")) == [tmp_path / "kbp"]


def test_symlink_keeps_its_name_if_target_has_another_extension(tmp_path):
    (tmp_path / "blob").touch()
    link = tmp_path / "linked.jsonl"
    link.symlink_to("blob")
    assert normalize_corpus_reference(link) == str(link)
    assert resolve_stored_path(link.name, tmp_path / "run") == str(link)
