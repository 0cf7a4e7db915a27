"""The known counts and checksums of the public corpora."""

import hashlib
import json
import zipfile
from pathlib import PurePosixPath

import numpy as np
import pytest
from corpus_summaries import (
    get_split_sizes,
)

from newstune import load_corpus
from newstune.core.relations import compute_relation_matrix
from newstune.corpus.download import read_checksums
from newstune.corpus.scorer_files import load_annotations


def test_newsdiscourse_has_known_split_sizes(reference_data_directory, cli):
    counts = json.loads(cli("data", "stats", "newsdiscourse", "--json")[1])
    sizes = {
        name: (split_counts["documents"], split_counts["sentences"])
        for name, split_counts in counts["splits"].items()
    }
    assert sizes == {"train": (502, 10621), "validation": (100, 2820), "test": (200, 4710)}
    assert len(counts["overlaps"]) == 2


def test_ecb_ceo_has_known_counts(ecb_ceo):
    counts = ecb_ceo.stats()
    assert (counts["documents"], counts["splits"]["dev"]["documents"]) == (508, 120)
    assert counts["mentions"] == pytest.approx(9170, abs=30)
    assert counts["chains"] == pytest.approx(1644, abs=10)


def test_casie_has_known_split_sizes_and_counts(reference_data_directory):
    corpus = load_corpus("casie")
    sizes = get_split_sizes(corpus)
    assert (sizes, corpus.stats()["mentions"]) == ({"train": 713, "dev": 136, "test": 151}, 8484)
    assert corpus.find_split_overlaps() == []
    assert corpus.notes[0].startswith("Realigned 313 ")


def test_ecb_plus_has_known_counts(reference_data_directory):
    counts = load_corpus(reference_data_directory / "ecbplus").stats()
    assert (counts["documents"], counts["mentions"]) == (39, 545)


def test_hieve_has_known_relation_counts(reference_data_directory):
    counts = np.zeros(5, int)
    for document in load_corpus("hieve").documents:
        chains = [mention.chain for mention in document.mentions]
        relations = compute_relation_matrix(chains, document.subevents)
        counts += np.bincount(relations[np.triu_indices(len(relations), 1)], minlength=5)
    assert (counts.sum(), counts[1], counts[2] + counts[3], counts[4]) == (68161, 758, 3648, 2149)


def test_load_annotations_reads_published_tbf_files(reference_data_directory, capfd):
    assert load_annotations(reference_data_directory / "tbf/choubey-huang-2018-kbp2017.tbf")
    assert "88 relations name mentions that do not exist" in capfd.readouterr().err
    example = load_annotations(reference_data_directory / "tbf/evmeval-gold.tbf")["example1"]
    assert example.mentions[0].spans == ((4, 8), (13, 16))


@pytest.mark.parametrize("name", ["ecb-ceo", "hieve"])
def test_download_checksums_match_files(reference_data_directory, name):
    with zipfile.ZipFile(reference_data_directory / name / f"{name}.zip") as archive:
        files = [file for file in archive.namelist() if file.endswith(".xml")]
        hashes = {
            PurePosixPath(file).name: hashlib.sha256(archive.read(file)).hexdigest()
            for file in files
        }
    assert hashes == {
        PurePosixPath(file).name: digest for file, digest in read_checksums(name).items()
    }
