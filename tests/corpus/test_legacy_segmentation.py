"""A hash of an earlier format restores the sentence boundaries that it covers."""

import json
from dataclasses import replace

import pytest
from file_tree import write_file_tree

from newstune import Sentence, load_corpus
from newstune.corpus.corpus import Corpus
from newstune.corpus.hash_lookup import restore_recorded_segmentation


@pytest.mark.parametrize("is_tbf", [False, True])
def test_recorded_hash_restores_unnormalized_segmentation(tmp_path, is_tbf):
    text = "It shut.\u200b Crews came."
    files = {"a.jsonl": json.dumps({"id": "a", "text": text})}
    if is_tbf:
        files = {"a.txt": f"<P>{text}</P>", "a.tbf": "#BeginOfDocument a\n#EndOfDocument"}
    corpus = load_corpus(write_file_tree(tmp_path, files))
    first, second = corpus.documents[0].sentences
    stored_document = replace(corpus.documents[0], sentences=(Sentence(first.start, second.end),))
    recorded_digest = Corpus("stored", (stored_document,)).digest
    assert restore_recorded_segmentation(corpus, recorded_digest).documents == (stored_document,)


def test_format_1_hash_restores_quotations_of_forum_post(tmp_path):
    recorded_digest = "7201f099b1132a74af87cdc5d958722a2d4fc9d1f0f1db08a3e30cf728a104bb"
    post = "<post><quote>It is out.</quote>The fire began.</post>"
    files = {
        "a.txt": f"<DOC><HEADLINE>Fire</HEADLINE>{post}</DOC>",
        "a.tbf": "#BeginOfDocument a\ns\ta\tE1\t65,69\tfire\n#EndOfDocument",
    }
    corpus = load_corpus(write_file_tree(tmp_path, files))
    restored = restore_recorded_segmentation(corpus, recorded_digest)
    assert restored.digest == recorded_digest
    assert (corpus.stats()["sentences"], restored.stats()["sentences"]) == (1, 2)
