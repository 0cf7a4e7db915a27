"""Canonical split names, seeded splits and folds."""

import pytest

from newstune.corpus.splits import (
    find_directory_split,
    is_split_field,
    make_folds,
    make_splits,
    normalize_split_name,
)


def get_split_groups(groups, splits, name):
    return {group for group, split in zip(groups, splits, strict=True) if split == name}


@pytest.mark.parametrize("order", [1, -1])
def test_make_splits_is_stable_for_stored_hashes(order):
    groups = [f"{number:02}" for number in range(20)][::order] * 2
    splits = make_splits(groups, ["dev", "test"])
    assert get_split_groups(groups, splits, "dev") == {"10", "16", "18"}
    assert get_split_groups(groups, splits, "test") == {"00", "14", "17"}
    assert splits[:20] == splits[20:]


@pytest.mark.parametrize(("group_count", "expected_count"), [(3, 1), (100, 15)])
def test_make_splits_holds_out_15_percent_and_at_least_one_group(group_count, expected_count):
    splits = make_splits([str(number) for number in range(group_count)], ["dev", "test"])
    assert splits.count("dev") == splits.count("test") == expected_count


@pytest.mark.parametrize(
    ("groups", "fold_count", "expected_folds"),
    [
        ("abcdefg", 5, [0, 1, 2, 3, 4, 0, 1]),
        ("cba", 3, [2, 1, 0]),
        ("aaabbc", 2, [0, 0, 0, 1, 1, 1]),
        ("abcc", 2, [1, 1, 0, 0]),
    ],
)
def test_make_folds_keeps_groups_together_and_balances_sizes(groups, fold_count, expected_folds):
    assert make_folds(list(groups), fold_count) == expected_folds


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Validation", "dev"), ("val", "dev"), ("TRAINING", "train"), ("Eval", "eval")],
)
def test_normalize_split_name_maps_synonyms(name, expected):
    assert normalize_split_name(name) == expected


def test_find_directory_split_uses_innermost_match():
    assert find_directory_split(["test", "train (2)", "crime"]) == "train"


def test_is_split_field_requires_alias_and_split_values():
    assert is_split_field("Subset", ["train", "Test"])
    assert not is_split_field("subset", ["train", "bus"])
    assert not is_split_field("vehicle", ["train"])
