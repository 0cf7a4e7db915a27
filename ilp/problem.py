"""The ILP's input for one document, and reading and writing of problems files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, FailFast, Field, NonNegativeInt, model_validator

from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.core.content_types import ContentType
from newstune.core.errors import InputError
from newstune.core.file_io import read_json_lines, write_text

MAX_MENTIONS = 2000

_PER_MENTION_KEYS = (
    "singleton",
    "scores",
    "gold",
    "gold_by_type",
    "lemmas",
    "sentences",
    "event_types",
)


def _normalize_content_type(code: object) -> object:
    return code.strip().upper() if isinstance(code, str) else code


MentionType = Annotated[Literal[ContentType, "H"], BeforeValidator(_normalize_content_type)]
Probability = Annotated[float, Field(ge=0, le=1)]
# Report one error per row: a document can have 2 million invalid scores, at 1 kB per error.
_ScoreRow = Annotated[list[Probability], FailFast()]


class Problem(Config):
    """The ILP's input for one document. Per-mention lists are in text order.

    Attributes:
        id: The document's id.
        content_types: The content type of each mention's sentence, or `H` for the headline.
        singleton: Whether each mention is predicted to corefer with no other.
        scores: `scores[j][i]` is the probability that mentions i < j corefer.
        gold: Each mention's gold chain id, or None for a spurious mention.
        gold_missed: The gold chain id of each mention that was not detected.
        gold_by_type: Like `gold`, but a mention must also match the gold mention's event type.
        gold_missed_by_type: Like `gold_missed`, with the matching of `gold_by_type`.
        related: Index pairs of mentions predicted to be parent and child, or sisters.
        lemmas: Each mention's lemma, for the same-lemma baseline.
        sentences: The index of each mention's sentence, counting the headline. For plugin terms.
        event_types: Each mention's event type. For plugin terms.
        split: The name of the document's corpus split.
        group: The id of the document's group of related documents.
        seed: The seed of the models that produced the scores. A file may contain a document once
            per seed.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    content_types: list[MentionType] = Field(max_length=MAX_MENTIONS)
    singleton: list[bool]
    scores: list[_ScoreRow] = Field(max_length=MAX_MENTIONS)
    gold: list[int | str | None] | None = None
    gold_missed: list[int | str] = []
    gold_by_type: list[int | str | None] | None = None
    gold_missed_by_type: list[int | str] = []
    related: list[tuple[NonNegativeInt, NonNegativeInt]] = []
    lemmas: list[str] | None = None
    sentences: list[NonNegativeInt] | None = None
    event_types: list[str | None] | None = None
    split: str | None = None
    group: str | None = None
    seed: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        mention_count = len(self)
        for key in _PER_MENTION_KEYS:
            values = getattr(self, key)
            if values is not None and len(values) != mention_count:
                raise ValueError(
                    f"{key} has {len(values)} entries, but content_types has {mention_count}"
                )
        for later, row in enumerate(self.scores):
            if len(row) != later:
                raise ValueError(
                    f"scores[{later}] has {len(row)} entries, expected {later}: "
                    "one for each earlier mention"
                )
        return self

    @model_validator(mode="after")
    def _check_related(self) -> Self:
        mention_count = len(self)
        for first, second in self.related:
            if first == second or max(first, second) >= mention_count:
                raise ValueError(
                    f"related has {[first, second]}, expected two distinct mention indices "
                    f"below {mention_count}"
                )
        return self

    @model_validator(mode="after")
    def _normalize_chain_ids(self) -> Self:
        """Read `"0"` as `0` in a document that has both. Other ids are not converted."""
        for chain_lists in (
            (self.gold or [], self.gold_missed),
            (self.gold_by_type or [], self.gold_missed_by_type),
        ):
            integer_ids = {
                str(chain_id): chain_id
                for ids in chain_lists
                for chain_id in ids
                if isinstance(chain_id, int)
            }
            for ids in chain_lists:
                for index, chain_id in enumerate(ids):
                    if isinstance(chain_id, str) and chain_id in integer_ids:
                        ids[index] = integer_ids[chain_id]
        return self

    def __len__(self) -> int:
        return len(self.content_types)

    def with_type_matched_gold(self) -> Self:
        """Return a copy whose gold chains are matched by span and type, instead of by span only."""
        gold = {"gold": self.gold_by_type, "gold_missed": self.gold_missed_by_type}
        return self.model_copy(update=gold)

    def select_mentions(self, indices: Sequence[int]) -> Self:
        """Return the subproblem of the mentions at the ascending `indices`, without gold chains."""
        updates: dict[str, object] = {}
        for key in ("content_types", *_PER_MENTION_KEYS):
            values = getattr(self, key)
            updates[key] = None if values is None else [values[index] for index in indices]
        scores = []
        for count, later in enumerate(indices):
            scores.append([self.scores[later][earlier] for earlier in indices[:count]])
        new_indices = {old: new for new, old in enumerate(indices)}
        related = [pair for pair in self.related if new_indices.keys() >= set(pair)]
        updates["scores"] = scores
        updates["related"] = [
            (new_indices[first], new_indices[second]) for first, second in related
        ]
        updates |= {
            "gold": None,
            "gold_missed": [],
            "gold_by_type": None,
            "gold_missed_by_type": [],
        }
        return self.model_copy(update=updates)

    def probabilities(self) -> Floats:
        """Return the scores as a symmetric matrix with a diagonal of zeros."""
        lower = np.zeros((len(self), len(self)))
        for later, row in enumerate(self.scores):
            lower[later, :later] = row
        return lower + lower.T


def read_problems(path: Path) -> list[Problem]:
    """Read and validate a problems file (JSON Lines).

    Raises:
        InputError: A line is invalid, an id occurs twice with the same seed, or the file is empty.
    """
    problems: dict[tuple[str, int | None], Problem] = {}
    for line_number, problem in read_json_lines(path, Problem):
        if (problem.id, problem.seed) in problems:
            raise InputError(f"{path}, line {line_number}: the id {problem.id!r} occurs twice")
        problems[problem.id, problem.seed] = problem
    if not problems:
        raise InputError(f"{path}: the file contains no problems")
    return list(problems.values())


def write_problems(problems: Iterable[Problem], path: Path) -> None:
    """Write `problems` to `path` as JSON Lines, omitting the fields that have default values."""
    lines = [problem.model_dump_json(exclude_defaults=True) + "\n" for problem in problems]
    write_text(path, "".join(lines))
