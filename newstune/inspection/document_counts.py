"""Per-document counts of a system, from which its scores on any set of documents follow."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.core.document import Document
from newstune.core.relations import PARENT
from newstune.corpus.document_groups import assign_groups
from newstune.metrics.classification import F1, compute_precision_recall_f1
from newstune.metrics.relations import compute_relation_scores

type Scores = dict[str, float]


@dataclass(frozen=True)
class DocumentCounts:
    """A system's counts on each document. Two are comparable if `task` and `keys` are equal.

    Attributes:
        task: A description of what is scored, for error messages.
        keys: For each document, an identifier of its text and gold annotation.
        groups: The group of each document, which is the unit of resampling.
        counts: An array of shape [document, ...].
        scorer: Computes the scores from counts that are summed over documents.
    """

    task: str
    keys: list[str]
    groups: list[str]
    counts: Floats
    scorer: Callable[[Floats], Scores]

    @classmethod
    def from_documents(
        cls,
        task: str,
        documents: Sequence[Document],
        counts: Floats | Ints,
        scorer: Callable[[Floats], Scores],
    ) -> Self:
        """Build the counts of `documents`, sorted by document key."""
        keys = list(map(compute_document_key, documents))
        return cls(task, keys, assign_groups(documents), counts.astype(float), scorer).sort_by_key()

    def sort_by_key(self) -> Self:
        """Return a copy whose documents are sorted by key."""
        order = np.argsort(self.keys, kind="stable")
        keys = [self.keys[index] for index in order]
        sorted_groups = [self.groups[index] for index in order]
        return type(self)(self.task, keys, sorted_groups, self.counts[order], self.scorer)


def compute_document_key(document: Document) -> str:
    """Hash a document's text and gold annotation. `DocumentCounts` is sorted by this key."""
    gold = (document.text, document.sentences, document.mentions, document.subevents)
    return hashlib.sha256(ascii(gold).encode()).hexdigest()


def compute_label_scores(classes: Sequence[str], counts: Floats) -> Scores:
    """Compute F1 scores from the correct, predicted and gold sentence counts, as [3, class]."""
    f1_by_class = compute_precision_recall_f1(*counts)[F1]
    micro_f1 = compute_precision_recall_f1(*counts.sum(axis=1))[F1]
    averages = {"macro_f1": float(f1_by_class.mean()), "micro_f1": float(micro_f1)}
    return averages | {
        f"f1_{name}": f1 for name, f1 in zip(classes, f1_by_class.tolist(), strict=True)
    }


def compute_speech_scores(classes: Sequence[str], counts: Floats) -> Scores:
    """Compute the label scores, plus `f1`, the metric of the `speech` task."""
    scores = compute_label_scores(classes, counts)
    return {"f1": scores["f1_speech"]} | scores


def compute_f1_by_name(names: Sequence[str], counts: Floats) -> Scores:
    """Compute one F1 for each name, without averages, from counts of shape [3, name]."""
    return dict(zip(names, compute_precision_recall_f1(*counts)[F1].tolist(), strict=True))


def build_pair_scorer(confusions: Floats | Ints) -> Callable[[Floats], Scores]:
    """Return a scorer for [document, gold, predicted]. It scores subevents if any are gold."""
    return partial(_compute_pair_scores, bool(confusions[:, PARENT:].any()))


def _compute_pair_scores(has_subevents: bool, confusion_matrix: Floats) -> Scores:
    return select_compared_pair_scores(
        compute_relation_scores(confusion_matrix.astype(np.int64), has_subevents)
    )


def select_compared_pair_scores(scores: Scores) -> Scores:
    """Return only the BLANC scores and the directed F1."""
    return {name: value for name, value in scores.items() if name.startswith(("blanc", "directed"))}
