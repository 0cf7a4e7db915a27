"""Tests of a weight search's export and verdict, on problems with known true weights."""

import html
import re

import numpy as np
import pytest
from mlflow_runs import get_runs_by_key
from planted import (
    PLANTED_WEIGHTS,
    generate_problems,
    score_export,
    score_resolutions,
    score_with_tuned_threshold,
)

import newstune
from newstune.core.config import read_yaml
from newstune.ilp.problem import write_problems
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.metrics.intervals import Estimate
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.summary_tables import build_main_table, format_summary_verdict
from newstune.search.weight_search.evaluator import TuningMetric, WeightEvaluator
from newstune.search.weight_search.link_threshold import tune_ilp_offset
from newstune.search.weight_search.optimizers import SequentialOptimizer
from newstune.search.weight_search.report.overview import build_weight_overview
from newstune.search.weight_search.report.verdict import format_weight_verdict
from newstune.search.weight_search.summary import WeightSummary

FAST_OVERRIDES = {"trials": 4, "folds": 3}
SETTINGS = WeightSearchConfig.load(None, {"problems": "p.jsonl", "trials": 3})
TRUE_WEIGHTS = PLANTED_WEIGHTS[2]


def generate_splits(**distortion):
    dev = generate_problems(0, 60, "dev", **distortion)
    return dev + generate_problems(1, 24, "test", **distortion)


def run_search(directory, problems, overrides=FAST_OVERRIDES, **options):
    write_problems(problems, directory / "p.jsonl")
    return newstune.search_weights(
        problems=directory / "p.jsonl",
        out=directory / "out",
        solver="cbc",
        changes=overrides,
        **options,
    )


def create_optimizer(problems, initial_weights=None):
    tuning_metric = TuningMetric.create_pooled("avg", len(problems))
    return SequentialOptimizer(
        SETTINGS,
        WeightEvaluator.from_problems(problems, Solver()),
        tuning_metric,
        [],
        1e6,
        initial_weights,
    )


def read_tables(directory):
    """Return the cells of `tables.md`, by title prefix and then by row name."""
    tables = {}
    for section in (directory / "tables.md").read_text().split("## ")[1:]:
        title, *lines = section.splitlines()
        rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]
        tables[title.partition(", with")[0]] = {name: cells for name, *cells in rows}
    return tables


@pytest.fixture(scope="module")
def planted_result(ray_running, tmp_path_factory):
    return run_search(tmp_path_factory.mktemp("planted"), generate_splits(planted=TRUE_WEIGHTS))


@pytest.mark.parametrize("seed", range(10))
def test_default_method_keeps_every_weight_at_zero_without_signal(seed):
    problems = generate_problems(seed, 36, "dev", shift=seed % 5 - 2)
    assert not create_optimizer(problems).run_slice().any()


@pytest.mark.parametrize("shift", [-4, -2, 2, 4])
def test_tuned_threshold_follows_a_shift_of_the_scores(shift):
    def tune_threshold(problems):
        evaluator = WeightEvaluator.from_problems(problems, Solver())
        return tune_ilp_offset(
            evaluator, TuningMetric.create_pooled("avg", 30), Weights().to_vector()
        )

    shifted = tune_threshold(generate_problems(0, 30, "dev", shift=shift))
    assert shifted - tune_threshold(generate_problems(0, 30, "dev")) == shift


def test_shifted_scores_give_no_gain_and_resolve_applies_the_threshold(ray_running, tmp_path):
    """No mention is a predicted singleton, so K_N could undo the shift."""
    problems = [
        problem.model_copy(update={"singleton": [False] * len(problem)})
        for problem in generate_splits(shift=-2)
    ]
    result = run_search(tmp_path, problems)
    best = read_yaml(result.best)
    assert not Weights.model_validate(best["weights"]).to_vector().any()
    assert best["link_threshold"] == result.summary["link_threshold"] < 0.15

    systems = result.summary["comparisons"]["test"]["systems"]
    assert systems["no structure terms"]["lead"] == {"value": 0, "low": 0, "high": 0}
    assert all(system["link_threshold"] < 0.3 for system in systems.values())
    assert "show no gain" in (result.folder / "report.html").read_text()

    test = problems[60:]
    assert score_export(test, result.best) == pytest.approx(systems["found weights"]["avg"])
    unshifted = newstune.resolve(test, result.best, link_threshold=0.5, solver="cbc")
    assert score_resolutions(test, unshifted) < systems["found weights"]["avg"] - 5


def test_sweep_without_signal_reports_that_structure_terms_do_not_help(ray_running, tmp_path):
    result = run_search(tmp_path, generate_splits(shift=-2), method="sweep")
    assert Weights.model_validate(result.summary["weights"]).k_n >= 0.5
    verdict = re.search('id="verdict">(.*?)<', (result.folder / "report.html").read_text())[1]
    assert re.search("(do as well|does better) without them", verdict)


def test_export_reaches_most_of_the_planted_gain(planted_result):
    population = generate_problems(2, 240, "new", planted=TRUE_WEIGHTS)
    baseline = score_with_tuned_threshold(population, Weights())
    gain = score_export(population, planted_result.best) - baseline
    assert gain > 0.8 * (score_with_tuned_threshold(population, TRUE_WEIGHTS) - baseline) > 3
    assert planted_result.summary["weights"]["k_l"] == 0


def test_overview_numbers_equal_table_cells(planted_result):
    summary = WeightSummary.parse_known_fields(planted_result.summary, "summary")
    overview = build_weight_overview(summary, planted_result.folder)
    tables = read_tables(planted_result.folder)
    test, cross_validated = tables["test, held out"], tables["dev, cross-validated"]

    def format_expected_leads(system):
        return (
            f'"{system}" in AVG by {test[system][-1]} on test and '
            f"{cross_validated[system][-1]} in cross-validation."
        )

    assert overview.verdict.startswith("The structure terms ")
    assert overview.verdict.endswith(format_expected_leads("no structure terms"))
    assert (
        format_expected_leads("no structure terms")
        in overview.paragraphs["Lead over the baselines"]
    )
    assert format_expected_leads("greedy") in overview.paragraphs["Lead over the baselines"]
    for name, rows in (("on test", test), ("in cross-validation", cross_validated)):
        assert f"{rows['found weights'][4]} {name}" in overview.paragraphs["Best config"]
        for system, lead in overview.leads[name].items():
            assert f"{lead:+.2f}" == rows[system][-1]

    gains = tables["What each weight gains over 0, on dev (biased upwards)"]
    listed_gains = re.findall(
        r"raising (\S+) from 0 gains ([\d.]+\d)", overview.paragraphs["Importance"]
    )
    assert listed_gains
    assert all(gains[weight] == [f"+{gain}"] for weight, gain in listed_gains)
    assert not any(weight.startswith("k_l") for weight in gains)

    report_html = html.unescape((planted_result.folder / "report.html").read_text())
    assert (
        report_html.index(overview.verdict)
        < report_html.index('<img id="leads"')
        < report_html.index("<table>")
    )
    description = get_runs_by_key(planted_result.folder)["search"].data.tags["mlflow.note.content"]
    assert description.startswith(overview.verdict)


def test_main_table_is_the_comparison_that_gives_the_verdict(planted_result):
    content, directory = planted_result.summary, planted_result.folder
    table = build_main_table(content, directory)
    assert table.title.startswith("dev, cross-validated")
    assert f"k_s = {content['weights']['k_s']:.4g}" in table.note
    rows = {name: cells for name, *cells in table.format_cells()}
    assert rows["greedy"] == read_tables(directory)["dev, cross-validated"]["greedy"]
    verdict = format_summary_verdict(content, directory)
    assert f"{rows['no structure terms'][-1]} in cross-validation" in verdict

    search_all_content = {"kind": "all", "searches": {"weights": content}}
    assert build_main_table(search_all_content, directory) == table
    assert format_summary_verdict(search_all_content, directory) == verdict


@pytest.mark.parametrize(
    ("test_lead", "cross_validated_lead", "expected"),
    [
        ((1, 0.5, 2), (-0.4, -1, 0.2), "show no reliable gain"),
        ((1, -3, 5), (1, 0.5, 2), "terms help"),
        ((-1, -2, -0.5), (1, 0.5, 2), "show no reliable gain"),
        ((1, -3, 5), (-1, -2, -0.5), "lower the score"),
    ],
)
def test_comparison_with_most_groups_gives_the_verdict(
    planted_result, test_lead, cross_validated_lead, expected
):
    overrides = {
        "comparisons.test.systems.no structure terms.lead": vars(Estimate(*test_lead)),
        "cross_validated.systems.no structure terms.lead": vars(Estimate(*cross_validated_lead)),
    }
    summary = WeightSummary.parse_known_fields(planted_result.summary, "summary").with_overrides(
        overrides
    )
    assert expected in format_weight_verdict(summary)


def test_extension_starts_from_previous_best_weights():
    optimizer = create_optimizer(
        generate_problems(0, 36, "dev", planted=TRUE_WEIGHTS), Weights(k_s=1.23)
    )
    optimizer.run_slice()
    first_trial = optimizer.evaluations[2]
    assert SETTINGS.space.to_weights(np.array(first_trial.point)) == Weights(k_s=1.23)


@pytest.mark.parametrize("method", ["grid", "sweep"])
@pytest.mark.parametrize(
    ("axis", "is_extension"),
    [({"step": 3}, False), ({"low": 0.5}, False), ({"step": 0.5}, True), ({"high": 9}, True)],
)
def test_axes_extend_a_search_only_if_they_keep_its_points(method, axis, is_extension):
    def load_settings(overrides):
        axes = {"k_m": {"low": 1, "high": 7, "step": 1} | overrides}
        return WeightSearchConfig.load(None, {"problems": "p", "method": method, "axes": axes})

    assert ("axes" in load_settings(axis).get_extensible_keys(load_settings({}))) == is_extension


def test_problems_without_coreference_are_rejected(tmp_path):
    problems = [
        problem.model_copy(update={"gold": list(range(len(problem)))})
        for problem in generate_problems(0, 6, "dev")
    ]
    with pytest.raises(newstune.InputError, match="no two mentions corefer in dev"):
        run_search(tmp_path, problems)
    assert not (tmp_path / "out").exists()


def test_copy_of_tuning_problem_in_test_split_is_reported_with_scores(ray_running, tmp_path):
    dev = generate_problems(0, 6, "dev")
    copy = dev[0].model_copy(update={"id": "copy", "split": "test"})
    result = run_search(tmp_path, [*dev, copy, *generate_problems(1, 2, "test")])
    for name in ("report.html", "tables.md", "tables.tex"):
        assert "1 document of test (copy)" in (result.folder / name).read_text()
