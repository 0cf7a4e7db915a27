"""Tests of problems files and weights files."""

import json

import pytest
from problems import make_random_problem

from newstune.ilp.problem import read_problems, write_problems

VALID_LINE = (
    '{"id": "a", "content_types": ["h", "M1"], "singleton": [false, true], "scores": [[], [0.9]]}'
)


@pytest.mark.parametrize(
    ("line", "expected_error"),
    [
        (VALID_LINE, "the id 'a' occurs twice"),
        (VALID_LINE.replace("[0.9]", "[1.2]"), "scores -> 1 -> 0"),
        (VALID_LINE.replace("[0.9]", "[NaN]"), "scores -> 1 -> 0"),
        (VALID_LINE.replace("[0.9]", "[]"), "scores[1] has 0 entries"),
        (VALID_LINE.replace("M1", "X1"), "content_types -> 1"),
        (VALID_LINE.replace("singleton", "singletons"), "did you mean 'singleton'"),
        (VALID_LINE.replace("[false, true]", "[false]"), "singleton has 1 entries"),
        (
            VALID_LINE.replace("}", ', "related": [[0, 2]]}'),
            "related has [0, 2], expected two distinct mention indices below 2",
        ),
        (VALID_LINE.replace("}", ', "related": [[1, 1]]}'), "related has [1, 1]"),
        (VALID_LINE[:30], "Invalid JSON"),
        (f"[{VALID_LINE},", "expected JSON Lines"),
    ],
)
def test_resolve_rejects_invalid_problems_file_before_solving(tmp_path, cli, line, expected_error):
    (tmp_path / "p.jsonl").write_text(f"\ufeff{VALID_LINE}\r\n\r\n{line}")
    status, stdout, message = cli("resolve", tmp_path / "p.jsonl")
    assert (status, stdout) == (2, "")
    assert "p.jsonl, line 3" in message
    assert expected_error in message


@pytest.mark.parametrize(
    ("weights", "expected_chains"),
    [("{K_S: 3, k_l: {d1: 1}}", [0, 1]), ("{k_s: 3, k_m: 1e0}", [0, 0])],
)
def test_resolve_reads_weights_from_yaml_with_other_keys(tmp_path, cli, weights, expected_chains):
    problems_file = tmp_path / "p.jsonl"
    problems_file.write_text(VALID_LINE)
    weights_file = tmp_path / "w.yaml"
    weights_file.write_text(f"other: 1\nweights: {weights}")
    _, stdout, _ = cli("resolve", problems_file, "--weights", weights_file, "--solver", "cbc")
    assert json.loads(stdout)["chains"] == expected_chains


def test_problems_round_trip_through_file(tmp_path):
    problems = [
        make_random_problem(0, 0),
        make_random_problem(1, 3, sentences=[0, 1, 1], split="dev"),
    ]
    write_problems(problems, tmp_path / "p.jsonl")
    assert read_problems(tmp_path / "p.jsonl") == problems


def test_read_problems_unifies_integer_and_string_chain_ids(tmp_path):
    gold = ', "gold": [0, "0"], "gold_missed": ["0", "1"]}'
    (tmp_path / "p.jsonl").write_text(VALID_LINE.replace("}", gold))
    (problem,) = read_problems(tmp_path / "p.jsonl")
    assert (problem.gold, problem.gold_missed) == ([0, 0], [0, "1"])
