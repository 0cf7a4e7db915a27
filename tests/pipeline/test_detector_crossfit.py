"""Tests of the detector's out-of-fold predictions, and of their gold chains."""

import random
from dataclasses import replace

import numpy as np

from newstune import PipelineConfig
from newstune.core.relations import CHILD, COREFERENT, PARENT, compute_relation_matrix
from newstune.corpus.document_groups import compute_fingerprint
from newstune.pipeline.detector_crossfit import assign_gold_chains, detect_in_fold


def test_detect_in_fold_predicts_only_held_out_groups(sample, encoder):
    config = PipelineConfig(triggers={"encoder": encoder, "epochs": 1, "width": 8}, folds=2)
    documents = sample.split("train")
    folds = [detect_in_fold(config, documents, fold, seed=0) for fold in (0, 1)]
    assert sorted([*folds[0].candidates, *folds[1].candidates]) == sorted(
        document.id for document in documents
    )
    for fold in folds:
        training_groups = {
            document.group
            for document in documents
            if compute_fingerprint(document) in fold.detector.training_fingerprints
        }
        assert training_groups
        assert training_groups.isdisjoint(document.group for document in fold.candidates.values())


def test_assign_gold_chains_preserves_gold_relations(sample):
    rng = random.Random(0)
    for gold in sample:
        selected_indices = [index for index in range(len(gold.mentions)) if rng.random() < 0.7]
        shifted = replace(
            gold.mentions[-1], spans=((gold.mentions[-1].start + 1, gold.mentions[-1].end),)
        )
        detected = replace(
            gold,
            mentions=(*(gold.mentions[index] for index in selected_indices), shifted),
            subevents=None,
        )
        labelled, spurious_indices = assign_gold_chains(
            detected.with_chains(range(len(selected_indices) + 1)), gold
        )
        assert spurious_indices == {len(selected_indices)}
        expected = compute_relation_matrix(
            [mention.chain for mention in gold.mentions], gold.subevents
        )[np.ix_(selected_indices, selected_indices)]
        actual = compute_relation_matrix(
            [mention.chain for mention in labelled.mentions], labelled.subevents
        )
        for relation in (COREFERENT, PARENT, CHILD):
            assert np.array_equal(actual[:-1, :-1] == relation, expected == relation)
        assert not actual[-1, :-1].any()
