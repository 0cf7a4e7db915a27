"""Cross-fitting of the trigger detector.

A detector finds nearly all the mentions that it was trained on. So the pair and singleton models
are trained on its out-of-fold predictions, which have the errors that occur at inference time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Self

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.splits import make_folds
from newstune.metrics.matching import match_mentions
from newstune.models.datasets import encode_examples
from newstune.models.events.triggers import TriggerModel, compute_detector_metadata
from newstune.pipeline.config import PipelineConfig


@dataclass(frozen=True)
class CrossFittedDetector:
    """A cross-fitted detector and its out-of-fold predictions.

    Attributes:
        detector: The detector of one fold, or the ensemble of all folds.
        candidates: By id, each document with the candidate mentions from a detector that was not
            trained on it.
    """

    detector: TriggerModel
    candidates: dict[str, Document]

    @classmethod
    def from_folds(cls, folds: Sequence[Self]) -> Self:
        """Merge the folds. Their detectors form an ensemble, so no other needs to be trained."""
        candidates: dict[str, Document] = {}
        for fold in folds:
            candidates |= fold.candidates
        return cls(TriggerModel.build_ensemble([fold.detector for fold in folds]), candidates)


def split_into_folds(documents: Sequence[Document], fold_count: int) -> list[list[str]]:
    """Return the document ids of each fold. A group stays together, unless it is the only one.

    Raises:
        InputError: There are too few documents for two folds.
    """
    group_names = assign_groups(documents)
    if len(set(group_names)) < 2:
        group_names = [document.id for document in documents]
    fold_indices = make_folds(group_names, fold_count)
    ids_by_fold: list[list[str]] = [[] for _ in range(max(fold_indices) + 1)]
    for document, fold in zip(documents, fold_indices, strict=True):
        ids_by_fold[fold].append(document.id)
    if len(ids_by_fold) < 2:
        raise InputError(
            "Cross-fitting needs at least 2 training documents, got 1. Set models.train_on=gold."
        )
    return ids_by_fold


def detect_in_fold(
    config: PipelineConfig, documents: Sequence[Document], fold: int, seed: int
) -> CrossFittedDetector:
    """Train a detector on all folds but `fold`, and detect the candidates of that fold."""
    held_out_ids = set(split_into_folds(documents, config.folds)[fold])
    examples = encode_examples(TriggerModel, config.triggers, documents)
    training_examples = [example for example in examples if example.document.id not in held_out_ids]
    metadata = compute_detector_metadata(config.triggers, examples)
    detector = TriggerModel.train(
        config.triggers, training_examples, [], derive_member_seed(seed, fold), metadata=metadata
    )
    candidates = {}
    for example in examples:
        if example.document.id in held_out_ids:
            candidates[example.document.id] = detector.detect_mentions(
                example, config.candidate_threshold
            )
    return CrossFittedDetector(detector, candidates)


def derive_member_seed(seed: int, member_index: int) -> int:
    """Return the seed of an ensemble member. Member 0 has the pipeline's `seed`."""
    return (seed + 100_003 * member_index) % 2**31


def assign_gold_chains(candidates: Document, gold: Document) -> tuple[Document, frozenset[int]]:
    """Label candidate mentions with the chains of the gold mentions that they match.

    A spurious candidate becomes a singleton. A subevent link is kept if both of its chains have a
    candidate, and a path through a chain without candidates becomes a direct link.

    Returns:
        The labelled document, and the indices of the spurious candidates.
    """
    gold_mentions = gold.mentions or ()
    matched_chains, _ = match_mentions(gold_mentions, candidates.mentions or ())
    unused_chain_ids = count(max((mention.chain for mention in gold_mentions), default=0) + 1)
    chains = [next(unused_chain_ids) if chain is None else chain for chain in matched_chains]
    spurious_indices = frozenset(
        index for index, chain in enumerate(matched_chains) if chain is None
    )
    labelled = candidates.with_chains(chains)
    if gold.subevents is None:
        return labelled, spurious_indices
    subevents = _restrict_links(set(chains), gold.subevents)
    return replace(labelled, subevents=subevents), spurious_indices


def _restrict_links(
    chains: set[int], links: Sequence[tuple[int, int]]
) -> tuple[tuple[int, int], ...]:
    """Restrict `links` to `chains`, linking each removed chain's parents to its children."""
    retained_links = set(links)
    for removed_chain in sorted({chain for link in links for chain in link} - chains):
        parents = [parent for parent, child in retained_links if child == removed_chain]
        children = [child for parent, child in retained_links if parent == removed_chain]
        retained_links |= set(product(parents, children))
        retained_links = {link for link in retained_links if removed_chain not in link}
    return tuple(sorted(link for link in retained_links if link[0] != link[1]))
