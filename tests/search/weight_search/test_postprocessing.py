"""Tests of a weight search on predicted mentions, with several model seeds."""

import json
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np
import pytest
from planted import score_export
from problems import make_random_problem
from scipy.special import expit

import newstune
from newstune.ilp.problem import Problem, read_problems
from newstune.search.weight_search.calibration import LabelledPairs
from newstune.search.weight_search.problem_masks import get_tuning_mask

FAST_OVERRIDES = {"folds": 2, "models.triggers.epochs": 2, "models.pairs.epochs": 5}


def run_search(corpus, output_directory, **options):
    options = {"mentions": "predicted", "method": "sweep", "changes": FAST_OVERRIDES, **options}
    return newstune.search_weights(corpus=corpus, out=output_directory, **options)


@pytest.fixture(scope="module")
def search_result(ray_running, tmp_path_factory):
    return run_search("sample", tmp_path_factory.mktemp("predicted") / "out", seeds=2)


def test_summary_reports_mean_over_seeds_and_exports_first_seed(search_result):
    summary = search_result.summary
    by_seed = [summary["by_seed"][seed]["test"]["avg"] for seed in ("0", "1")]
    assert summary["scores"]["test"]["avg"] == pytest.approx(fmean(by_seed))
    assert summary["spread"]["test"]["avg"] == pytest.approx(stdev(by_seed))
    assert summary["span_matched"]["test"]["avg"] == pytest.approx(fmean(by_seed))
    interval = summary["comparisons"]["test"]["interval"]
    assert interval["value"] == pytest.approx(fmean(by_seed))
    assert summary["overlaps"] == {}
    assert newstune.evaluate(search_result.model)["avg"] == pytest.approx(by_seed[0])


def test_detector_threshold_maximizes_tuning_score(search_result):
    scores_by_threshold = search_result.summary["thresholds"]
    threshold = search_result.summary["decisions"]["threshold"]
    assert (
        scores_by_threshold[f"{threshold:g}"]
        == max(scores_by_threshold.values())
        > min(scores_by_threshold.values())
    )
    text = newstune.load_corpus("sample").split("test")[0].text
    assert (
        min(
            mention.probability
            for mention in newstune.load(search_result.model).predict(text).mentions
        )
        >= threshold
    )


def test_train_reproduces_exported_pipeline(search_result, tmp_path):
    rebuilt = newstune.train(search_result.best, tmp_path / "model")
    assert newstune.evaluate(rebuilt) == pytest.approx(newstune.evaluate(search_result.model))


def test_replicates_file_has_the_threshold_applied_once_and_can_be_searched(
    search_result, tmp_path
):
    assert len(read_problems(search_result.folder / "problems.jsonl")) == 32
    replicates = read_problems(search_result.folder / "replicates.jsonl")
    for seed, scores in search_result.summary["by_seed"].items():
        test_problems = [
            problem
            for problem in replicates
            if (problem.split, problem.seed) == ("test", int(seed))
        ]
        assert score_export(test_problems, search_result.best) == pytest.approx(
            scores["test"]["avg"]
        )

    second_result = newstune.search_weights(
        problems=search_result.folder / "replicates.jsonl",
        out=tmp_path / "out",
        changes={"trials": 1, "folds": 2},
    )
    first, second = (
        compared.summary["comparisons"]["test"]["systems"]["same lemma"]["avg"]
        for compared in (search_result, second_result)
    )
    assert first == second
    assert second_result.summary["by_seed"].keys() == search_result.summary["by_seed"].keys()


def test_predict_handles_text_without_events_and_untyped_mentions(search_result, sample):
    model = newstune.load(search_result.model)
    assert model.predict("...\n\n?").mentions == ()
    document = sample.split("test")[0]
    untyped_mentions = tuple(
        replace(mention, event_type=None, realis=None) for mention in document.mentions
    )
    linked = model.predict(replace(document, mentions=untyped_mentions))
    assert [mention.spans for mention in linked.mentions] == [
        mention.spans for mention in untyped_mentions
    ]
    assert len({mention.chain for mention in linked.mentions}) < len(untyped_mentions)


def test_search_handles_untyped_mentions_and_empty_documents(
    sample, encoder, ray_running, tmp_path
):
    documents = []
    for document in sample:
        untyped_mentions = tuple(
            replace(mention, event_type=None, realis=None) for mention in document.mentions
        )
        documents.append(replace(document, mentions=untyped_mentions))
    for split in ("train", "test"):
        empty = newstune.Document(
            split, "...", (newstune.Sentence(0, 3),), mentions=(), split=split
        )
        documents.append(empty)
    untyped_result = run_search(
        documents, tmp_path / "out", seeds=1, encoder=encoder.name, tune_on="dev"
    )
    assert untyped_result.summary["scores"]["test"]["avg"] > 30
    assert "type_matched" not in untyped_result.summary
    last_problem = json.loads(
        (untyped_result.folder / "problems.jsonl").read_text().splitlines()[-1]
    )
    assert (last_problem["id"], last_problem["scores"]) == ("test", [])


def test_calibration_recovers_true_slope_and_intercept():
    rng = np.random.default_rng(0)
    problems = []
    for index, logit in enumerate(rng.normal(0, 4, 4000)):
        gold = [0, int(rng.random() > expit(0.5 * logit - 1)), None]
        scores = [[], [float(expit(logit))], [0.99, 0.99]]
        mention_fields = {"content_types": ["NA"] * 3, "singleton": [False] * 3}
        problems.append(Problem(id=index, scores=scores, gold=gold, **mention_fields))
    assert LabelledPairs(problems).fit_calibration() == pytest.approx((0.5, -1), abs=0.1)
    assert LabelledPairs([]).fit_calibration() == (1, 0)


def test_tuning_mask_selects_equal_seed_count_per_document():
    def build_seed_problems(index, split, *seeds):
        return [
            make_random_problem(index, 2, split=split).model_copy(update={"seed": seed})
            for seed in seeds
        ]

    problems = (
        build_seed_problems(0, "dev", 0, 1)
        + build_seed_problems(1, "dev", 0, 1)
        + build_seed_problems(2, "train", 1)
        + build_seed_problems(3, "test", 0, 1)
    )
    assert get_tuning_mask(problems, ["dev"]).tolist() == [True] * 4 + [False] * 3
    assert np.flatnonzero(get_tuning_mask(problems, ["train", "dev"])).tolist() == [0, 3, 4]


def test_subproblem_preserves_pair_scores_and_relations():
    problem = make_random_problem(0, 6).model_copy(update={"related": [(0, 4), (1, 2), (2, 5)]})
    indices = [0, 2, 4, 5]
    subproblem = Problem.model_validate(problem.select_mentions(indices).model_dump())
    assert np.array_equal(
        subproblem.probabilities(), problem.probabilities()[np.ix_(indices, indices)]
    )
    assert (subproblem.related, subproblem.gold) == ([(0, 2), (1, 3)], None)
