"""Document groups and fingerprints."""

from newstune.corpus.document_builder import from_sentences
from newstune.corpus.document_groups import assign_groups, compute_fingerprint


def make_document(name, text, group=None):
    return from_sentences(name, "", [(text, None)], group=group)


def test_assign_groups_merges_topic_with_duplicates_of_its_texts():
    documents = [
        make_document("a", "It rained.", "storm"),
        make_document("b", "It hailed.", "storm"),
        make_document("again", "IT  HAILED!"),
        make_document("c", "It burned."),
        make_document("d", "It shook."),
    ]
    assert assign_groups(documents) == ["again", "again", "again", "c", "d"]


def test_assign_groups_does_not_merge_below_min_group_count():
    documents = [
        make_document("a", "So."),
        make_document("b", "So."),
        make_document("c", "No."),
        make_document("d", "No.", "c"),
    ]
    assert assign_groups(documents) == ["a", "b", "c", "c"]


def test_compute_fingerprint_uses_ldc_id_instead_of_text():
    full_article = make_document("NYT_ENG_20130101.0001", "It rained. It hailed.")
    excerpt = make_document("train/NYT_ENG_20130101.0001", "It rained.")
    assert (
        compute_fingerprint(full_article)
        == compute_fingerprint(excerpt)
        != compute_fingerprint(make_document("a", "It rained."))
    )
