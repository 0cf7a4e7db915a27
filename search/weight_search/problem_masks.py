"""Selection of problems by split and by seed. A document has one problem for each model seed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from newstune.core.array_types import Bools
from newstune.corpus.splits import normalize_split_name
from newstune.ilp.problem import Problem


def get_split_mask(problems: Sequence[Problem], splits: Iterable[str]) -> Bools:
    """Return a mask of the problems that belong to any of `splits`."""
    split_names = set(map(normalize_split_name, splits))
    return np.array(
        [normalize_split_name(str(problem.split)) in split_names for problem in problems], bool
    )


def select_splits(problems: Sequence[Problem], splits: Iterable[str]) -> list[Problem]:
    """Return the problems that belong to any of `splits`."""
    return list(compress(problems, get_split_mask(problems, splits)))


def get_tuning_mask(problems: Sequence[Problem], splits: Iterable[str]) -> Bools:
    """Return a mask of the tuning problems, with the same number of seeds for each document.

    If some documents have fewer seeds, as cross-fitted ones do, the seeds of the other documents
    are selected round-robin.
    """
    indices_by_id = defaultdict(list)
    for index in np.flatnonzero(get_split_mask(problems, splits)).tolist():
        indices_by_id[problems[index].id].append(index)
    min_seed_count = min(map(len, indices_by_id.values()))
    is_tuning = np.zeros(len(problems), bool)
    for rotation, indices in enumerate(indices_by_id.values()):
        is_tuning[np.roll(indices, -rotation)[:min_seed_count]] = True
    return is_tuning


def get_seed_masks(problems: Sequence[Problem]) -> dict[int | None, Bools]:
    """Return a mask of each seed's problems.

    Unless there are several seeds and each has every document, the only key is None.
    """
    seeds = list(dict.fromkeys(problem.seed for problem in problems))
    document_ids = {problem.id for problem in problems}
    if len(seeds) < 2 or len(problems) < len(seeds) * len(document_ids):
        return {None: np.ones(len(problems), bool)}
    return {seed: np.array([problem.seed == seed for problem in problems]) for seed in seeds}


def select_first_problems(problems: Iterable[Problem]) -> list[Problem]:
    """Return each document's first problem."""
    first_by_id: dict[str, Problem] = {}
    for problem in problems:
        first_by_id.setdefault(problem.id, problem)
    return list(first_by_id.values())


def get_validation_splits(tuning_splits: Sequence[str]) -> list[str]:
    """Return the splits for error analysis: dev if it is a tuning split, else all tuning splits."""
    dev_splits = [split for split in tuning_splits if normalize_split_name(split) == "dev"]
    return dev_splits or list(tuning_splits)
