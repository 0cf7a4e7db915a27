"""Conversion of arbitrary names to valid, distinct MLflow names."""

import re

import pytest

from newstune.search.tracking.name_sanitization import sanitize_names


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("best.f1_M1", "best.f1_M1"),
        ("fixed.encoder.name", "fixed.encoder.name"),
        ("response.k_l.M1+M2", "response.k_l.M1_M2"),
        ("test.f1_Überblick", "test.f1_Überblick"),
        ("test.f1_main event", "test.f1_main_event"),
        ("..", "_."),
    ],
)
def test_sanitize_names_adds_no_hash_without_collision(name, expected):
    assert sanitize_names([name, name, "loss"]) == {name: expected, "loss": "loss"}


def test_sanitize_names_keeps_the_valid_one_of_colliding_names():
    names = sanitize_names(["a b", "a_b", "a/b"])
    assert names["a_b"] == "a_b"
    assert re.fullmatch("a_b-[0-9a-f]{8}", names["a b"])
    assert len(set(names.values())) == 3
    assert names == sanitize_names(["a/b", "a b", "a_b"])


@pytest.mark.parametrize("pair", [("main", "Main"), ("uber", "über")])
def test_sanitize_names_hashes_names_differing_only_in_case_or_accents(pair):
    names = sanitize_names(pair)
    hashes = {names[name].removeprefix(f"{name}-") for name in pair}
    assert [len(digits) for digits in hashes] == [8, 8]


def test_sanitize_names_truncates_long_name_to_prefix():
    sanitized_name = sanitize_names(["背" * 300])["背" * 300]
    assert sanitized_name.startswith("背" * 80)
    assert len(sanitized_name.encode()) <= 250


def test_sanitize_names_avoids_hash_collision_with_existing_name():
    hashed_name = sanitize_names(["a b", "a_b"])["a b"]
    names = sanitize_names(["a b", "a_b", hashed_name])
    assert names[hashed_name] == hashed_name
    assert len(set(names.values())) == 3
