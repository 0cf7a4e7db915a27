"""Recovery of a damaged journal."""

import pytest
from pydantic import TypeAdapter

from newstune import InputError
from newstune.search.storage.journal import Journal


def test_journal_rejects_corrupt_line_without_modifying_file(tmp_path):
    (tmp_path / "journal").write_text('{"a": 1}\nbroken\n{"a": 2}\n')
    with pytest.raises(InputError, match="line 2: invalid record"):
        list(Journal(tmp_path / "journal", TypeAdapter(dict)).recover_records())
    assert (tmp_path / "journal").read_text().endswith('{"a": 2}\n')
