"""Limits on the size and depth of YAML, JSON and text files."""

import json
import random
import re
from pathlib import Path

import pytest
from memory import assert_peak_memory_below

from newstune import InputError
from newstune.core import file_io
from newstune.core.config import parse_overrides, read_yaml, unflatten_dict
from newstune.core.file_io import (
    check_unicode,
    iter_numbered_lines,
    parse_json,
    read_json,
    read_text,
)
from newstune.ilp.problem import read_problems


def build_alias_chain(first_value, template, length):
    """Return a mapping in which each value is `template`, with `@` as the previous value."""
    entries = [f"v0: &v0 {first_value}"]
    for index in range(1, length):
        entries.append(f"v{index}: &v{index} " + template.replace("@", f"*v{index - 1} "))
    return "{" + ", ".join(entries) + "}"


OVERSIZED_YAML = {
    "nested lists": ("[" * 300 + "]" * 300, "50 levels"),
    "nested mappings": ("{a: " * 5000 + "}" * 5000, "50 levels"),
    "cyclic alias": ("&loop {inner: *loop}", "50 levels"),
    "cyclic merge key": ("&loop {<<: *loop}", "50 levels"),
    "nesting through aliases": (build_alias_chain("x", "[@]", 60), "50 levels"),
    "multiplying aliases": (build_alias_chain("x", "[@, @, @, @]", 20), "100,000 values"),
    "multiplying merge keys": (
        build_alias_chain("{a: 1}", "{<<: [@, @, @]}", 20),
        "100,000 values",
    ),
    "aliases of a long string": (build_alias_chain("x" * 2000, "[@, @, @]", 8), "characters"),
}


@pytest.mark.parametrize(("value", "limit"), OVERSIZED_YAML.values(), ids=OVERSIZED_YAML)
def test_oversized_yaml_is_rejected_in_a_file_and_in_set(tmp_path, value, limit):
    path = tmp_path / "settings.yaml"
    path.write_text(f"fixed: {value}")
    with pytest.raises(InputError, match=rf"settings\.yaml: .*{limit}"):
        read_yaml(path)
    with pytest.raises(InputError, match=f"^--set fixed=.{{,200}}: .*{limit}"):
        parse_overrides([f"fixed={value}"])


@pytest.mark.parametrize("command", [["search", "profiler"], ["train"]])
def test_a_command_exits_with_2_on_a_cyclic_alias(tmp_path, cli, command):
    path = tmp_path / "settings.yaml"
    path.write_text("fixed: &loop {inner: *loop}")
    status, _, stderr = cli(*command, path, "--out", tmp_path / "out")
    assert (status, len(stderr.splitlines())) == (2, 1)
    assert "alias" in stderr


def test_aliases_and_merge_keys_within_the_limits_are_read():
    text = "{base: &base {width: 8}, copy: *base, wider: {<<: *base, depth: 2}}"
    expected = {"base": {"width": 8}, "copy": {"width": 8}, "wider": {"width": 8, "depth": 2}}
    assert parse_overrides([f"a={text}"]) == {"a": expected}


@pytest.mark.parametrize("value", ["{[[a]]: 1}", "!!bool maybe", r'"\ud83d"'])
def test_a_yaml_value_that_cannot_be_constructed_is_an_input_error(value):
    with pytest.raises(InputError, match="not valid YAML"):
        parse_overrides([f"a={value}"])


def test_yaml_reads_a_surrogate_pair_as_json_escapes_it():
    assert parse_overrides(["a=" + json.dumps("\N{WATER WAVE}")]) == {"a": "\N{WATER WAVE}"}


def test_a_dotted_key_has_the_same_depth_limit():
    with pytest.raises(InputError, match="50 levels"):
        unflatten_dict({"a." * 5000 + "a": 1})


@pytest.mark.parametrize("innermost", ["1", r'"\ud83d"'])
def test_deep_json_is_rejected(tmp_path, innermost):
    path = tmp_path / "deep.json"
    path.write_text('{"a": ' + f"[{innermost}," * 100_000 + "1" + "]" * 100_000 + "}")
    for read in (read_json, read_problems):
        with pytest.raises(InputError, match=r"deep\.json.*JSON"):
            read(path)


def test_half_of_a_surrogate_pair_is_rejected_only_where_it_is_used():
    record = {"text": "Flood \N{WATER WAVE} \\ud83c", "teaser": "Flood \ud83c"}
    parsed = parse_json(json.dumps(record))
    assert parsed == record
    check_unicode(parsed["text"], "text")
    with pytest.raises(InputError, match=r"^teaser: character 6 is '\\ud83c', half of a surrogate"):
        check_unicode(parsed["teaser"], "teaser")


@pytest.mark.parametrize(
    ("read", "size", "limit", "max_peak_bytes"),
    [
        (read_text, 2**30 + 1, "1 GiB a file", 2**20),
        (read_yaml, 2**20 + 1, "1 MiB a file", 2**20),
        (read_problems, 2**30 + 1, "1 GiB a file", 2**23),
        (read_problems, 2**30, "64 MiB a line", 2**28),
    ],
)
def test_a_large_file_is_rejected_without_being_loaded(tmp_path, read, size, limit, max_peak_bytes):
    path = tmp_path / "sparse"
    with path.open("wb") as file:
        file.truncate(size)
    with assert_peak_memory_below(max_peak_bytes), pytest.raises(InputError, match=limit):
        read(path)


def test_the_size_limit_applies_to_a_stream_of_unknown_size():
    with pytest.raises(InputError, match="1 MiB a file"):
        read_yaml(Path("/dev/zero"))


def test_blank_lines_count_towards_the_line_limit_of_a_problems_file(tmp_path, monkeypatch):
    monkeypatch.setattr(file_io, "_MAX_JSON_LINE_COUNT", 1000)
    (tmp_path / "problems.jsonl").write_text("\n" * 1001)
    with pytest.raises(InputError, match="limit of 1,000 lines"):
        read_problems(tmp_path / "problems.jsonl")


def test_read_problems_reports_invalid_scores_once_per_row(tmp_path):
    problem = {"id": "a", "content_types": ["M1"] * 30, "singleton": [False] * 30}
    problem["scores"] = [[-2.5] * row for row in range(30)]
    (tmp_path / "problems.jsonl").write_text(json.dumps(problem))
    with pytest.raises(InputError, match=r"and 9 more$"):
        read_problems(tmp_path / "problems.jsonl")


def test_line_numbers_do_not_depend_on_the_chunk_size(monkeypatch):
    generator = random.Random(0)
    for _ in range(500):
        monkeypatch.setattr(file_io, "_CHUNK_SIZE", generator.randint(1, 6))
        text = "".join(generator.choices("a\r\n\x0c", k=generator.randint(0, 20)))
        assert list(iter_numbered_lines(text)) == list(enumerate(re.split("\r\n|\r|\n", text), 1))


def test_lines_are_split_lazily():
    text = "\n" * 2**24
    with assert_peak_memory_below(2 * len(text)):
        assert next(iter_numbered_lines(text)) == (1, "")
