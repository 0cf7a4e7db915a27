"""Tests of the subevent ontology features."""

import torch

from newstune.models.events.config import PairConfig
from newstune.models.events.features.ontology import build_ontology, compute_ontology_features


def test_ontology_leave_out_excludes_counts_of_training_document(pair_datasets, encoder):
    first, *others = pair_datasets.get_examples(PairConfig(encoder=encoder), "train")
    assert compute_ontology_features(build_ontology([first]), first, leave_out=False).any()
    left_out = compute_ontology_features(build_ontology([first, *others]), first, leave_out=True)
    assert torch.equal(
        left_out, compute_ontology_features(build_ontology(others), first, leave_out=False)
    )
