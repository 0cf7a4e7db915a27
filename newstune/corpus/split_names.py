"""Inference of splits from the names of files and directories."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from newstune.corpus.splits import match_split_name, normalize_split_name

_SPLIT_WORDS = {
    "train": re.compile(r"(news)?train(ing)?(a|b|articles|corpus|data|docs|set|split)?|trn"),
    "dev": re.compile(r"(news)?(dev|devel|development|val|valid|validation)(data|docs|set|split)?"),
    "test": re.compile(r"(news)?test(?!i[fm]|am|e[dr]|o)[a-z]*|tst|h[eo]ldout(set)?"),
    # `eval` can mean dev or test, so it is a separate split that is not used for model selection.
    "eval": re.compile(r"eval(uation)?(data|set)?"),
}
_SPLIT_SUBSTRING = re.compile("train|dev|valid|test")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HELD_OUT = re.compile(r"(h[eo]ld)[\W_]out")


def infer_splits_from_name(name: str) -> set[str]:
    """Return the splits that a name such as `news_test2`, `devSet` or `held-out` implies."""
    spaced_name = _CAMEL_CASE_BOUNDARY.sub(" ", name).lower()
    words = re.findall(r"[a-z]+", _HELD_OUT.sub(r"\1out", spaced_name))
    splits = set()
    for split, pattern in _SPLIT_WORDS.items():
        if any(pattern.fullmatch(word) for word in words):
            splits.add(split)
    return splits


def infer_splits_from_siblings(names: Iterable[str]) -> dict[str, str]:
    """Return the split of each name that differs from another only in a split word.

    `protest` implies no split, but `mytest` does if `mytrain` is also among `names`.
    """
    siblings_by_template: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(set(names)):
        for word in _SPLIT_SUBSTRING.finditer(name.lower()):
            template = f"{name[: word.start()]}*{name[word.end() :]}"
            siblings_by_template[template][name] = normalize_split_name(word[0])
    split_by_name: dict[str, str] = {}
    for siblings in siblings_by_template.values():
        if len(siblings) > 1:
            split_by_name.update(siblings)
    return split_by_name


def infer_splits_from_path(
    components: Sequence[str], split_by_sibling_name: Mapping[str, str]
) -> set[str]:
    """Return the splits that the components of a path imply.

    An exact split name takes precedence if it is `test`, or if no deeper component implies a split.

    Args:
        components: The directory names and the file stem, outermost first.
        split_by_sibling_name: The result of `infer_splits_from_siblings`.
    """
    splits: set[str] = set()
    for name in reversed(components):
        exact_name = match_split_name(name)
        if exact_name and (not splits or exact_name == "test"):
            return {normalize_split_name(exact_name)}
        word_splits = infer_splits_from_name(name)
        if word_splits:
            splits |= word_splits
        elif name in split_by_sibling_name:
            splits.add(split_by_sibling_name[name])
    return splits
