import pytest

from newstune import InputError
from newstune.core.file_io import atomic_write, read_text


def test_atomic_write_keeps_old_file_on_error(tmp_path):
    (tmp_path / "a").write_text("old")

    def write_and_fail():
        with atomic_write(tmp_path / "a") as temp_path:
            temp_path.write_text("half")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write_and_fail()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old"}


def test_atomic_write_replaces_entire_directory(tmp_path):
    for name in ("first", "second"):
        with atomic_write(tmp_path / "model") as temp_directory:
            temp_directory.mkdir()
            (temp_directory / name).touch()
    assert [file.name for file in tmp_path.rglob("*")] == ["model", "second"]


def test_read_text_reports_line_of_invalid_utf8(tmp_path):
    (tmp_path / "a").write_bytes("one\ncafé".encode("cp1252"))
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        read_text(tmp_path / "a")
