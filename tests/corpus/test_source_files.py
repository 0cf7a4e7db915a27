"""Reading corpus files from zip archives."""

import zipfile

import pytest
from file_tree import write_file_tree

from newstune import InputError, load_corpus


def test_truncated_zip_is_rejected(tmp_path):
    with pytest.raises(InputError, match="invalid or truncated zip"):
        load_corpus(write_file_tree(tmp_path, {"a.zip": "PK"}))


def test_zip_with_path_traversal_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../outside.xml", "<ArticleInfo/>")
    with pytest.raises(InputError, match="outside the archive"):
        load_corpus(tmp_path / "a.zip")
