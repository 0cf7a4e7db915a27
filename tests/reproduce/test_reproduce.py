"""Tests of the reproductions of the papers' tables."""

import json
from dataclasses import replace

import ldc
import pytest
from mlflow_runs import get_runs_by_key

import newstune
from newstune import Document, Mention, Sentence, reproduce
from newstune.reproduce.analysis_tables import build_analysis_tables


def test_analysis_tables_match_expected_counts():
    sentences = (Sentence(2, 6, "M1"), Sentence(6, 8, "M1"), Sentence(8, 12, "D1"))
    chains = {0: 0, 2: 0, 4: 1, 6: 2, 8: 3, 9: 3, 10: 2}
    mentions = tuple(Mention(((start, start + 1),), chain) for start, chain in chains.items())
    tables = build_analysis_tables([Document("a", "x" * 12, sentences, (0, 2), mentions)], "")
    m1_and_d1 = [(table.rows[0][1], table.rows[0][5]) for table in tables]
    assert m1_and_d1 == [(pytest.approx(100 / 3), 0), (50, 0), (0, 100)]


@pytest.mark.parametrize("mentions", ["gold", "predicted"])
def test_analysis_uses_content_types_predicted_by_model(search_all_result, cli, mentions):
    options = "--corpus", "sample", "--split", "test", "--mentions", mentions
    status, stdout, _ = cli("reproduce", "analysis", "--model", search_all_result.folder, *options)
    assert status == 0
    assert stdout.count(f"8 documents; {mentions} mentions and chains; predicted content") == 3


def test_coreference_builds_table_10_from_kbp_directories(
    ray_running, sample, tmp_path, cli, encoder
):
    root = ldc.write_packages(sample.documents, tmp_path / "ldc", "gold apart")
    labelled = [
        replace(document, id=ldc.format_document_id(index))
        for index, document in enumerate(sample.documents)
        if document.split == "train"
    ]
    newstune.write_documents(labelled[:12], tmp_path / "types.jsonl")
    small_model_overrides = [
        f"models.{stage}.{override}"
        for stage in ("profiler", "singletons")
        for override in ("width=8", "epochs=1")
    ]
    overrides = [
        *small_model_overrides,
        f"models.content_types_from={tmp_path / 'types.jsonl'}",
        "models.triggers.epochs=20",
    ]
    options = "--corpus", root, "--out", tmp_path / "out", "--encoder", encoder.name
    status, stdout, stderr = cli(
        "reproduce",
        "coreference",
        "kbp-paper",
        *options,
        *(f"--set={override}" for override in overrides),
    )
    assert status == 0, stderr
    assert "for 12 documents" in stderr
    assert "Skipped 3" in stderr
    for year, published_score in (("2016", "42.90"), ("2017", "43.36")):
        table = stdout.partition(f"Table 10: {year} (held out), predicted mentions")[2].splitlines()
        assert table[4].startswith("found weights")
        assert table[4].endswith(published_score)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert 20 < summary["comparisons"]["2016"]["details"]["mention_f1"] < 100
    assert (summary["points"], summary["chosen_on"]) == (60, "dev")


def test_weight_search_uses_tbf_mentions_and_reports_training_overlap(
    search_all_result, sample, tmp_path, encoder
):
    partial_documents = [
        replace(document, mentions=document.mentions[1:], subevents=None)
        for document in sample.documents
    ]
    newstune.write_documents(partial_documents, tmp_path / "mine.tbf")
    unlabelled_documents = [
        replace(
            document,
            sentences=tuple(
                Sentence(sentence.start, sentence.end) for sentence in document.sentences
            ),
        )
        for document in sample.documents
    ]
    newstune.write_documents(unlabelled_documents, tmp_path / "corpus.jsonl")
    summary = newstune.search_weights(
        corpus=tmp_path / "corpus.jsonl",
        out=tmp_path / "out",
        mentions=tmp_path / "mine.tbf",
        profiler=search_all_result.folder / "profiler",
        encoder=encoder.name,
        method="sweep",
        changes={"axes": {"k_p": {"low": 0}}, "folds": 2, "models.pairs.epochs": 4},
    ).summary
    test_comparison = summary["comparisons"]["test"]
    assert test_comparison["details"]["mention_recall"] == pytest.approx(100 * 111 / 119)
    assert "without subevents" in test_comparison["systems"]
    assert {stage: len(ids) for stage, ids in summary["overlaps"].items()} == {"profiler": 16}


def test_profiler_builds_tables_2_to_6(ray_running, tmp_path):
    pytest.importorskip("gensim")
    overrides = {"width": 8, "epochs": 2}
    tables = reproduce.profiler(
        corpus="sample",
        out=tmp_path,
        seeds=2,
        variants=["svm", "document_encoding"],
        changes=overrides,
    )
    assert [table.title[:7] for table in tables[:5]] == [
        f"Table {number}" for number in range(2, 7)
    ]
    assert [row[-2:] for row in tables[2].rows] == [[38.3, 45.7], [54.4, 60.9]]
    assert "width 8" in tables[2].note
    assert sum(sum(row[1:]) for row in tables[4].rows) == 76  # the sample's dev sentences
    assert "domain.business" in get_runs_by_key(tmp_path)["search/content svm"].data.metrics


def test_subevents_builds_paper_ablation_and_decoding_tables(
    ray_running, linguistic_resources, sample, encoder, tmp_path
):
    first, second, ablation, decodings = reproduce.subevents(
        corpus=sample.documents[::3], out=tmp_path, encoder=encoder.name, changes={"bags": 1}
    )
    assert [(row[0], row[-1]) for row in first.rows[:2]] == [("FC", 70.01), ("SP", 56.19)]
    assert first.rows[0][-2] > 65
    assert second.rows[1][1] >= first.rows[1][1]  # voting only adds links, so recall cannot fall
    assert (len(ablation.rows), len(decodings.rows)) == (6, 8)


def test_kbp_search_scores_match_score_function(search_all_result, sample, tmp_path, encoder):
    """The 2015 data has a type that later years lack, and the profiler is pretrained."""
    event_types = [("life", "die"), ("Conflict", "Attack"), ("justice", "sue")]
    root = ldc.write_packages(
        sample.documents,
        tmp_path / "ldc",
        "comprehensive",
        get_event_type=lambda index: event_types[index % 3],
    )
    ldc.write_unscored_documents(sample.documents[0], root, "comprehensive")
    overrides = {
        "models.triggers.epochs": 4,
        "models.pairs.epochs": 3,
        "axes.k_n.high": 1,
        "folds": 2,
    }
    result = newstune.search_weights(
        "kbp",
        corpus=root,
        out=tmp_path / "out",
        encoder=encoder.name,
        profiler=search_all_result.model / "profiler",
        method="sweep",
        match="type",
        tune_on="2016",
        seeds=1,  # whose chains are exported
        changes=overrides,
    )
    summary, chains = result.summary, result.folder / "chains.tbf"
    assert "justice_sue" not in chains.read_text()
    for year in ("2016", "2017"):
        key = tmp_path / f"{year}.tbf"
        newstune.write_documents(newstune.load_corpus(root).split(year), key)
        official = newstune.score(key, chains, types="kbp-2016")
        by_span, by_type = (summary[f"{match}_matched"][year]["avg"] for match in ("span", "type"))
        assert by_span == pytest.approx(official["span_matched_avg"])
        assert by_type == pytest.approx(official["type_matched_avg"])
        assert by_span > by_type == pytest.approx(summary["scores"][year]["avg"])
    assert "2017 (held out) | type-matched" in (result.folder / "tables.md").read_text()
    assert get_runs_by_key(result.folder)["search"].data.metrics["span_matched.2017.avg"] == by_span
    retrained = newstune.train(result.best, tmp_path / "again")
    scores = newstune.evaluate(retrained)
    assert (scores["avg"], scores["span_matched_avg"]) == pytest.approx((by_type, by_span))
