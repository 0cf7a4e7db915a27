"""Tests of the verdicts in reports and in `compare`, on real searches."""

import html
import json
import re
import shutil
from dataclasses import replace

import pytest
from mlflow_runs import get_runs_by_key

import newstune
from newstune.core.config import write_yaml
from newstune.ilp.problem import read_problems, write_problems
from newstune.search.summary_tables import build_summary_tables
from newstune.storage.migrations.runner import read_and_migrate

METRICS = {"profiler": "macro_f1", "pairs": "blanc", "triggers": "mention_f1"}
LEAD_PATTERN = r"[+-]\d+\.\d\d(?: \[.*?\])?"


def read_report_overview(directory):
    """Return the text of a report before its first table."""
    page = (directory / "report.html").read_text()
    return html.unescape(re.sub("<.*?>", " ", page.split("</h1>")[1].split("<section>")[0]))


def find_rows(directory, title):
    """Return the cells of the table with that title, by row name and then by column."""
    tables = build_summary_tables(newstune.open_search(directory).summary, directory)
    (table,) = [table for table in tables if table.title.startswith(title)]
    header, *rows = table.format_cells()
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


@pytest.mark.parametrize("kind", METRICS)
def test_report_overview_matches_table_rows(search_all_result, kind):
    directory = search_all_result.folder / kind
    description = get_runs_by_key(directory)["search"].data.tags["mlflow.note.content"]
    scores = find_rows(directory, "The winner: config")
    leads = find_rows(directory, "The winner's lead")
    assert 'id="leads"' in (directory / "report.html").read_text()

    for text in (read_report_overview(directory), description):
        verdict = text.strip().splitlines()[0]
        runner_up, lead = re.search(rf"runner-up, (config \d+): ({LEAD_PATTERN})", verdict).groups()
        assert lead == leads[runner_up]["lead [95%]"]
        assert ("[" in lead) == (kind == "profiler")  # the others had one finalist

        means_text, _, model_text = text.split("Scores", 1)[1].partition("The exported model/")
        means = re.findall(r"(\d+\.\d(?: ± \d+\.\d)?) on (\w+)", means_text)
        rows = {"dev": scores["dev (chose the winner)"], "test": scores["test"]}
        assert means == [(row[METRICS[kind]], split) for split, row in rows.items()]
        if kind == "profiler":
            assert re.findall(r"(\d+\.\d) on (\w+)", model_text) == [
                (scores[f"{split}, model/ (seed 1000)"]["macro_f1"], split)
                for split in ("dev", "test")
            ]
    exported_score = newstune.evaluate(directory)[METRICS[kind]]
    assert scores["test, model/ (seed 1000)"][METRICS[kind]] == f"{exported_score:.1f}"


def test_winner_lead_is_difference_of_fresh_seed_means(search_all_result):
    summary = search_all_result.summary["searches"]["profiler"]
    winner, runner_up = (config["fresh"]["mean"] for config in summary["configs"])
    assert summary["lead"]["value"] == pytest.approx(winner - runner_up)


def test_model_searches_are_compared_by_the_mean_of_their_seeds(search_all_result):
    directory = search_all_result.folder / "profiler"
    systems = [str(directory), f"{directory}/."]
    comparison = newstune.compare(*systems, split="test")
    assert comparison.seeds[systems[1]] == [1000, 1001]
    expected = search_all_result.summary["searches"]["profiler"]["scores"]["test"]["macro_f1"]
    assert comparison.scores[systems[1]]["macro_f1"] == pytest.approx(expected)
    assert comparison.verdict.startswith("B cannot be told apart from A")


def test_weight_searches_are_compared_over_their_replicates(search_all_result, tmp_path):
    directory = shutil.copytree(search_all_result.folder, tmp_path / "all")
    problems = read_problems(directory / "weights/problems.jsonl")
    replicates = [problem.model_copy(update={"seed": 0}) for problem in problems]
    for problem in reversed(problems):  # a seed whose pair model links nothing
        scores = [[1e-6] * len(row) for row in problem.scores]
        replicates.append(problem.model_copy(update={"seed": 1, "scores": scores}))
    write_problems(replicates, directory / "weights/replicates.jsonl")

    comparison = newstune.compare(directory, directory / "weights", split="test")
    assert list(comparison.seeds.values()) == [[0, 1], [0, 1]]
    first_seed_muc = search_all_result.summary["scores"]["test"]["muc"]
    assert comparison.scores[str(directory)]["muc"] == pytest.approx(first_seed_muc / 2)


def test_search_without_seed_counts_is_compared_as_trained_model(search_all_result, tmp_path):
    search_copy = shutil.copytree(search_all_result.folder / "profiler", tmp_path / "earlier")
    (search_copy / "seed-counts.npz").unlink()
    comparison = newstune.compare(search_all_result.folder / "profiler", search_copy)
    assert "trained models only" in comparison.verdict
    assert "B has no counts from two or more seeds" in comparison.conditions


def test_compare_lists_seeds_and_ensemble_members(search_all_result, cli, tmp_path):
    search = search_all_result.folder / "profiler"
    recipe = read_and_migrate(search / "best.yaml") | {"seeds": [1, 2], "corpus": "sample"}
    write_yaml(tmp_path / "best.yaml", recipe)
    two_seeds = newstune.train(tmp_path / "best.yaml", tmp_path / "two", changes={"epochs": 1})
    systems = [str(search / "model"), str(two_seeds), str(search / "ensemble")]

    status, stdout, _ = cli("compare", *systems, "--json")
    comparison = json.loads(stdout)
    assert (status, "no verdict on their configs" in comparison["verdict"]) == (0, True)
    assert comparison["settings"]["seeds"][systems[0]] == [1000]
    members = comparison["settings"]["members"]
    assert members[systems[1]] == "seed 1; seed 2"
    selection = search_all_result.summary["searches"]["profiler"]["ensemble_choice"]
    for member in selection["members"][1:]:
        assert f"seed {member['seed']}, weight {member['weight']}" in members[systems[2]]


def test_corpus_warnings_accompany_every_test_score(ray_running, sample, encoder, cli, tmp_path):
    def drop_label(document):
        sentences = [
            replace(sentence, content_type="M1") if sentence.content_type == "D2" else sentence
            for sentence in document.sentences
        ]
        return replace(document, sentences=tuple(sentences))

    documents = [
        drop_label(document) if document.split == "dev" else document for document in sample
    ]
    copy = replace(sample.split("dev")[0], id="copied", split="test")
    newstune.write_documents([*documents, copy], tmp_path / "corpus.jsonl")
    search_directory = tmp_path / "search"
    options = ["--trials", 1, "--seeds", 1, "--set", "fixed.epochs=1", "--encoder", encoder.name]
    options += ["--corpus", tmp_path / "corpus.jsonl", "--out", search_directory]
    status, stdout, stderr = cli("search", "profiler", *options)
    assert status == 0, stderr
    assert stderr.index("No sentence of dev has the label D2") < stderr.index("Workers")

    report_files = ("report.html", "tables.md", "tables.tex")
    outputs = {name: (search_directory / name).read_text() for name in report_files}
    outputs["search"] = stdout
    outputs["mlflow"] = get_runs_by_key(search_directory)["search"].data.tags["mlflow.note.content"]
    systems = search_directory, search_directory / "ensemble"
    outputs["compare"] = cli("compare", *systems, "--split", "test")[1]
    outputs["status"] = cli("status", search_directory)[1]
    status_json = json.loads(cli("status", search_directory, "--json")[1])
    outputs["status --json"] = status_json["warnings"][0]
    for command in ("train", "distill"):
        outputs[command] = cli(command, search_directory, "--out", tmp_path / command)[2]
    assert [name for name, output in outputs.items() if "(copied)" not in output] == []


@pytest.mark.parametrize("kind", ["pairs", "weights", "all"])
def test_search_rejects_a_corpus_without_coreference(sample, cli, tmp_path, kind):
    documents = []
    for document in sample:
        mentions = [
            replace(mention, chain=index) for index, mention in enumerate(document.mentions)
        ]
        documents.append(replace(document, mentions=tuple(mentions), subevents=None))
    newstune.write_documents(documents, tmp_path / "corpus.jsonl")
    search_directory = tmp_path / "search"
    status, _, stderr = cli(
        "search", kind, "--corpus", tmp_path / "corpus.jsonl", "--out", search_directory
    )
    assert (status, "no two mentions corefer" in stderr) == (2, True)
    assert not search_directory.exists()
