"""Reading YAML, parsing overrides and validating configs."""

import pytest

from newstune import InputError
from newstune.core.config import parse_overrides, read_yaml
from newstune.models.profiler.config import ProfilerConfig


def test_read_yaml_accepts_bom_and_crlf(tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfrate: 1e-4\r\n\r\nname: no\r\n")
    assert read_yaml(tmp_path / "a") == {"rate": 0.0001, "name": "no"}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("a: 1\na: 2", "duplicate"),
        ("a: [", "at line"),
        ("", "key: value"),
        ("format_version: 9", "Upgrade"),
    ],
)
def test_read_yaml_rejects_invalid_content(tmp_path, text, expected_message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_yaml(tmp_path / "a")


def test_config_parse_reports_all_errors_with_suggestions():
    with pytest.raises(InputError) as raised:
        ProfilerConfig.parse({"dropuot": 0.1, "epochs": 0, "encoder": {"windw": 9}}, "file")
    for expected_text in (
        "did you mean 'dropout'",
        "epochs: Input should be greater",
        "encoder -> windw",
    ):
        assert expected_text in str(raised.value)


def test_parse_overrides_parses_values_as_yaml():
    assert parse_overrides(["a.b=1e-3", "c=[x, 2]"]) == {"a.b": 0.001, "c": ["x", 2]}
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_overrides(["a"])
