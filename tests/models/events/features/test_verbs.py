"""Tests of the VerbOcean and narrative schema features."""

import gzip

import pytest

from newstune import InputError
from newstune.models.events.config import PairConfig
from newstune.models.events.feature_groups import compute_group_features
from newstune.models.events.features.verbs import read_verbocean


def test_verb_features_use_configured_files(story_mentions, tmp_path):
    (tmp_path / "ocean.gz").write_bytes(
        gzip.compress(b"### c\r\nattack [happens-before] kill :: 9.5\r\n")
    )
    (tmp_path / "schemas").write_text("*****\nscore=3.1\nEvents: murder attack\nScores: 2.0 1.5\n")
    config = PairConfig(verbocean=str(tmp_path / "ocean.gz"), schemas=str(tmp_path / "schemas"))
    verbocean_features = compute_group_features("verbocean", story_mentions, config)
    assert verbocean_features.nonzero().tolist() == [[0, 1, 9], [1, 0, 4]]
    schema_features = compute_group_features("schemas", story_mentions, config)
    assert schema_features[1, :, 0].tolist() == [0, 3, 3.5]


def test_read_verbocean_rejects_excessive_compression_ratio(tmp_path):
    (tmp_path / "ocean.gz").write_bytes(gzip.compress(b" " * 2**25, compresslevel=1))
    with pytest.raises(InputError, match="expand by more than the limit"):
        read_verbocean(str(tmp_path / "ocean.gz"))
