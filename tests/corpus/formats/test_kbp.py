"""The reader of the LDC's KBP and Rich ERE packages."""

import html
from dataclasses import replace

import ldc
import pytest
from corpus_summaries import (
    get_split_sizes,
)

from newstune import InputError, Mention, load_corpus, score, write_documents
from newstune.corpus.alignment import transfer_content_types
from newstune.corpus.scorer_files import load_annotations


def summarize_mentions(document):
    """Return each mention's trigger text, its chain, and whether it is in the headline."""
    types = document.get_mention_content_types()
    mention_tuples = []
    for mention, content_type in zip(document.mentions, types, strict=True):
        trigger = html.unescape(document.text[mention.start : mention.end])
        mention_tuples.append(
            (mention.start, len(trigger), trigger, mention.chain, content_type == "H")
        )
    chain_numbers = {}
    summaries = []
    for _, _, trigger, chain, in_headline in sorted(mention_tuples):
        summaries.append(
            (trigger, chain_numbers.setdefault(chain, len(chain_numbers)), in_headline)
        )
    return summaries


@pytest.mark.parametrize(
    ("corpus_fixture", "layout"),
    [*(("sample", layout) for layout in ldc.LAYOUTS), ("ecb_ceo", "comprehensive")],
)
def test_kbp_round_trips_in_every_package_layout(tmp_path, request, capfd, corpus_fixture, layout):
    written_documents = request.getfixturevalue(corpus_fixture).documents
    corpus = load_corpus(ldc.write_packages(written_documents, tmp_path, layout))
    documents_by_id = {document.id: document for document in corpus}
    assert "Skipped 3 discussion forum documents" in capfd.readouterr().err
    assert len(documents_by_id) == len(written_documents)
    for index, document in enumerate(written_documents):
        reloaded = documents_by_id[ldc.format_document_id(index)]
        assert summarize_mentions(reloaded) == summarize_mentions(document)
        assert reloaded.split == {"train": "train", "dev": "2016", "test": "2017"}[document.split]


@pytest.fixture
def write_package(tmp_path, sample):
    """Return a function that writes one document, transforming its source and annotation."""

    def write(transform_source=str, transform_annotation=str):
        source, annotation = ldc.render_document(sample.documents[0], "NYT_1")
        (tmp_path / "2016").mkdir(exist_ok=True)
        (tmp_path / "2016/NYT_1.xml").write_text(transform_source(source))
        (tmp_path / "2016/NYT_1.rich_ere.xml").write_text(transform_annotation(annotation))
        return tmp_path

    return write


def test_kbp_rejects_offsets_that_no_single_shift_aligns(write_package):
    with pytest.raises(InputError, match=r"NYT_1.rich_ere.xml: the trigger at offset \d+"):
        load_corpus(write_package(lambda source: source.replace("<TEXT>", "<TEXT>  ")))


def test_kbp_error_names_missing_source(write_package):
    directory = write_package()
    (directory / "2016/NYT_1.xml").unlink()
    with pytest.raises(InputError, match=r"NYT_1.xml or NYT_1.txt, was not found"):
        load_corpus(directory)


def test_two_mentions_on_one_span_round_trip_through_tbf(write_package, tmp_path, sample):
    def duplicate_first_mention(annotation):
        first = annotation[
            annotation.index("<event_mention") : annotation.index("</event_mention>")
        ]
        duplicate = first.replace("em-", "duplicate-").replace("die", "injure")
        return annotation.replace(
            "</hoppers>", f"<hopper>{duplicate}</event_mention></hopper></hoppers>"
        )

    (document,) = load_corpus(write_package(transform_annotation=duplicate_first_mention)).documents
    assert len(document.mentions) == len(sample.documents[0].mentions) + 1
    write_documents([document], tmp_path / "a.tbf")
    assert load_annotations(tmp_path / "a.tbf")["NYT_1"].mentions == document.mentions
    assert score(tmp_path / "a.tbf", tmp_path / "a.tbf")["avg"] == pytest.approx(100)


def test_transfer_content_types_aligns_labels_to_kbp_source(tmp_path, sample):
    kbp = load_corpus(ldc.write_packages(sample.documents, tmp_path, "by year"))
    labelled_documents = [
        replace(source, id=f"train/{ldc.format_document_id(index)}")
        for index, source in enumerate(sample.documents[:9])
    ]
    aligned = transfer_content_types(kbp, replace(sample, documents=tuple(labelled_documents)))
    by_id = {document.id: document for document in aligned.documents}
    for index, document in enumerate(labelled_documents):
        aligned_document = by_id[ldc.format_document_id(index)]
        assert aligned_document.get_mention_content_types() == document.get_mention_content_types()
    unlabelled_document = by_id[ldc.format_document_id(9)]
    assert {sentence.content_type for sentence in unlabelled_document.sentences} == {None}


@pytest.mark.parametrize("layout", ldc.LAYOUTS)
def test_kbp_reads_only_english_news_and_counts_skipped_files(tmp_path, sample, layout):
    ldc.write_packages(sample.documents, tmp_path, layout)
    ldc.write_unscored_documents(sample.documents[0], tmp_path, layout)
    (tmp_path / "LDC2017E54.tgz").write_bytes(b"as downloaded")
    corpus = load_corpus(tmp_path)
    assert get_split_sizes(corpus) == {"train": 16, "2016": 8, "2017": 8}
    for line in (
        "Skipped 4 documents that are not English (Chinese 2, Spanish 2)",
        "Skipped 2 documents of the 2016 pilot set",
        "KBP 2016: read 8 English news documents, but the published scores are on 85",
        "KBP 2017: read 8 English news documents, but the published scores are on 83",
        "Skipped 1 archives",
    ):
        assert line in "\n".join(corpus.notes)


def test_kbp_notes_report_match_with_published_size(tmp_path, sample):
    documents = [replace(sample.documents[0], split="test")] * 83
    notes = load_corpus(ldc.write_packages(documents, tmp_path, "by year")).notes
    assert "KBP 2017: read 83 English news documents, as many as the published 83" in notes


def test_kbp_merges_equal_packages_and_rejects_conflicting_ones(tmp_path, sample):
    for layout in ldc.LAYOUTS:
        ldc.write_packages(sample.documents, tmp_path / "2017", layout)
    assert get_split_sizes(load_corpus(tmp_path)) == {"train": 16, "2016": 8, "2017": 8}
    assert get_split_sizes(load_corpus(tmp_path / "2017/LDC2016E72/data")) == {"2016": 8}
    annotation_path = next((tmp_path / "2017/LDC2016E72").rglob("NYT*.rich_ere.xml"))
    annotation_path.write_text(
        annotation_path.read_text().replace('subtype="die"', 'subtype="injure"', 1)
    )
    with pytest.raises(InputError, match=r"another package has NYT_ENG.* with other content"):
        load_corpus(tmp_path)


def test_rich_ere_packages_are_assigned_to_train(tmp_path, sample):
    ldc.write_packages(sample.documents[:24], tmp_path, "by year")
    first, second, third = sample.documents[24:27]
    package = "LDC2015E29_DEFT_Rich_ERE_English_Training_Annotation_V2"
    ldc.write_rich_ere(first, tmp_path, package, "AFP_ENG_20100101.0001")
    ldc.write_rich_ere(second, tmp_path, package, "0f3a9c")
    ldc.write_rich_ere(third, tmp_path, "LDC2015E68", "77be01_0-5000", ".cmp.txt", "77be01")
    dev_index = next(
        index for index, document in enumerate(sample.documents) if document.split == "dev"
    )
    ldc.write_rich_ere(first, tmp_path, package, ldc.format_document_id(dev_index))
    ldc.write_rich_ere(first, tmp_path, package, "1c1c1c", source_name="another_name")
    corpus = load_corpus(tmp_path).with_splits()
    assert "Skipped 1 extra training documents that are broken" in "\n".join(corpus.notes)
    by_id = {document.id: document for document in corpus}
    assert summarize_mentions(by_id["AFP_ENG_20100101.0001"]) == summarize_mentions(first)
    assert summarize_mentions(by_id["77be01_0-5000"]) == summarize_mentions(third)
    assert by_id["0f3a9c"].split == by_id["77be01_0-5000"].split == "train"
    assert by_id[ldc.format_document_id(dev_index)].split == "2016"
    assert "Skipped 1 extra training documents that were already" in "\n".join(corpus.notes)


@pytest.mark.parametrize(
    "transform",
    [lambda source: ldc.XML_DECLARATION + source, lambda source: source.replace("story", "s", 1)],
)
def test_kbp_shifted_source_keeps_official_offsets(write_package, transform):
    (expected,) = load_corpus(write_package())
    (actual,) = load_corpus(write_package(transform))
    assert actual.mentions == expected.mentions
    assert summarize_mentions(actual) == summarize_mentions(expected)
    assert actual.segments == expected.segments


def test_score_with_kbp_key_uses_official_event_types(tmp_path, sample):
    root = ldc.write_packages(sample.documents, tmp_path / "ldc", "gold apart")
    response = []
    for document in load_corpus(root).split("2016"):
        start = document.sentences[-1].start
        unscored_mention = Mention(((start, start + 1),), 99, "Justice_Sue")
        mentions = sorted([*document.mentions, unscored_mention], key=lambda mention: mention.start)
        response.append(replace(document, mentions=tuple(mentions)))
    write_documents(response, tmp_path / "response.tbf")
    scores = score(root, tmp_path / "response.tbf")
    assert scores["span_matched_avg"] == scores["type_matched_avg"] == pytest.approx(100)
    assert score(root, tmp_path / "response.tbf", types="all", split="2016")["avg"] < 99


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("2017/TAC_KBP_2016_Eval", {"2016": 1}),
        ("pilot/kbp2017", {"2017": 1}),
        ("kbp_2015-2017/eval16", "no parent directory identifies"),
        ("2016/Pilot_data", "Skipped 1 documents of the 2016 pilot set"),
    ],
)
def test_kbp_year_comes_from_innermost_matching_directory(
    write_package, tmp_path, directory, expected
):
    (write_package() / "ldc" / directory).parent.mkdir(parents=True)
    (tmp_path / "2016").rename(tmp_path / "ldc" / directory)
    if isinstance(expected, dict):
        assert get_split_sizes(load_corpus(tmp_path / "ldc")) == expected
    else:
        with pytest.raises(InputError, match=expected):
            load_corpus(tmp_path / "ldc")
