"""Tests of retraining, evaluating and serving the exports of a search."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from mlflow import pyfunc
from model_files import read_weights
from polling import find_free_port, is_listening, wait_until

import newstune
from newstune.core.config import read_yaml
from newstune.models.storage import read_manifest

ARTICLE = "Dam bursts\nA dam burst on Monday, flooding the valley. The flooding will worsen."


@pytest.mark.parametrize(
    ("search", "metric"), [("profiler", "macro_f1"), ("pairs", "blanc"), ("weights", "avg")]
)
def test_train_reproduces_exported_model(search_all_result, search, metric, tmp_path, cli):
    directory = search_all_result.folder / search
    summary = search_all_result.summary["searches"][search]
    assert cli("train", directory / "best.yaml", "--out", tmp_path / "model")[0] == 0
    assert read_weights(tmp_path / "model") == read_weights(directory / "model")
    expected = summary["by_seed"]["1000"] if "by_seed" in summary else summary["scores"]
    scores = json.loads(
        cli("evaluate", tmp_path / "model", "--corpus", "sample", "--split", "test", "--json")[1]
    )
    assert scores[metric] == pytest.approx(expected["test"][metric])


def test_train_applies_exported_config_to_csv_corpus(search_all_result, sample, tmp_path, cli):
    rows = [
        (document.id, document.text[sentence.start : sentence.end], sentence.content_type)
        for document in sample.documents[:10]
        for sentence in document.sentences
    ]
    pd.DataFrame(rows, columns=["Document", "Sentence", "Label"]).to_csv(
        tmp_path / "my data.csv", sep=";", index=False
    )
    run_id = read_yaml(search_all_result.folder / "profiler/best.yaml")["provenance"]["mlflow_run"]
    options = "--corpus", tmp_path / "my data.csv", "--set", "width=8", "--set", "seeds=[1, 2]"
    status, _, stderr = cli("train", f"runs:/{run_id}/best.yaml", "--out", tmp_path / "m", *options)
    assert (status, "train 6, dev 2, test 2" in stderr) == (0, True)
    manifest = read_manifest(tmp_path / "m")
    assert (manifest["config"]["width"], manifest["members"]) == (8, 2)
    assert "trained on" in cli("evaluate", tmp_path / "m", "--split", "train")[2]
    assert "trained on" not in cli("evaluate", tmp_path / "m")[2]


def test_train_rejects_output_directory_with_unmanaged_files(search_all_result, tmp_path, cli):
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("train", search_all_result.folder / "profiler", "--out", tmp_path)[0] == 2
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("search", ["profiler", "weights"])
def test_exported_model_loads_with_mlflow_pyfunc(search_all_result, search):
    run_id = read_yaml(search_all_result.folder / search / "best.yaml")["provenance"]["mlflow_run"]
    uri = f"runs:/{run_id}/model"
    model = pyfunc.load_model(uri)
    assert model.metadata.signature.inputs.input_names() == ["text"]
    (served,) = map(json.loads, model.predict(pd.DataFrame({"text": [ARTICLE]}))["document"])
    direct = newstune.load(uri).predict(ARTICLE)
    assert [sentence["content_type"] for sentence in served["sentences"]] == [
        sentence.content_type for sentence in direct.sentences
    ]


def test_mlflow_serves_pipeline(search_all_result):
    port = find_free_port()
    bin_directory = Path(sys.executable).parent
    command = ["mlflow", "models", "serve", "-m", search_all_result.model]
    command += ["-p", str(port), "--env-manager", "local"]
    environment = os.environ | {"PATH": f"{bin_directory}:{os.environ['PATH']}"}
    server = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        wait_until(lambda: is_listening(port) or server.poll() is not None)
        body = json.dumps({"dataframe_records": [{"text": ARTICLE}]}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        (row,) = json.load(urllib.request.urlopen(request))["predictions"]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert json.loads(row["document"])["headline"] == [0, 10]


def test_training_and_prediction_need_no_ray_mlflow_or_optuna(search_all_result, tmp_path):
    script = f"""
import sys
sys.modules.update(ray=None, mlflow=None, optuna=None)
import newstune
search, out = sys.argv[1:]
model = newstune.train(search + "/profiler", out, changes={{"epochs": 1}})
print(len(newstune.load(search).predict({ARTICLE!r}).sentences), newstune.evaluate(model))
"""
    command = [sys.executable, "-c", script, search_all_result.folder, tmp_path / "m"]
    assert subprocess.check_output(command, text=True).startswith("2 {'macro_f1'")


def test_help_and_score_need_no_ray_mlflow_torch_or_numba(tmp_path, sample):
    newstune.write_documents(sample.documents, tmp_path / "a.tbf")
    script = f"""
import sys
sys.modules.update(ray=None, mlflow=None, torch=None, numba=None)
from newstune.cli import main
main(["--help"]), main(["search", "weights", "--help"])
main(["score", {str(tmp_path / "a.tbf")!r}, {str(tmp_path / "a.tbf")!r}, "--json"])
"""
    assert '"avg": 100.0' in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_in_memory_documents_are_accepted_as_corpus(search_all_result, sample, tmp_path):
    config, overrides = search_all_result.folder / "profiler", {"epochs": 1}
    subset = replace(sample, documents=sample.documents[1:])
    training_data = {}
    for name, corpus in {"loaded": sample, "fewer": subset, "list": list(subset)}.items():
        manifest = read_manifest(
            newstune.train(config, tmp_path / name, corpus=corpus, changes=overrides)
        )
        training_data[name] = len(manifest["seen"]), manifest["facts"]["corpus"] == "sample"
    assert training_data == {"loaded": (16, True), "fewer": (15, False), "list": (15, False)}
    assert newstune.evaluate(tmp_path / "fewer", subset) == newstune.evaluate(tmp_path / "fewer")
    with pytest.raises(newstune.InputError, match="no such file") as error_info:
        newstune.load_corpus(ARTICLE * 1000)
    assert len(str(error_info.value)) < 500
