"""Tests of `Predictor` and `newstune predict`."""

import io
import json
import sys
from dataclasses import replace

import pytest

import newstune
from newstune import Document, InputError, Mention, Sentence
from newstune.api import predict as predict_module
from newstune.corpus.scorer_files import load_annotations

ARTICLE = (
    "Flood hits Café Quay\n\nA flood hit the quay\non Monday and destroyed two mills.\n\n"
    "“The flood was terrible,” the mayor said. Crews will repair the mills.\n"
)


@pytest.fixture(scope="module")
def pipeline(search_all_result):
    return newstune.load(search_all_result.folder)


def extract_annotations(document):
    spans = [(sentence.start, sentence.end) for sentence in document.sentences]
    return (
        [" ".join(document.text[start:end].split()) for start, end in [document.headline, *spans]],
        [sentence.probabilities for sentence in document.sentences],
        [(document.trigger(mention), mention.chain) for mention in document.mentions],
        document.subevents,
    )


def test_pipeline_predicts_all_annotation_layers(pipeline):
    document = pipeline.predict(ARTICLE)
    segments, probabilities, mentions, subevents = extract_annotations(document)
    assert segments[:2] == [
        "Flood hits Café Quay",
        "A flood hit the quay on Monday and destroyed two mills.",
    ]
    assert (len(segments), subevents is not None) == (4, True)
    assert sum(probabilities[0].values()) - probabilities[0]["speech"] == pytest.approx(1, abs=1e-3)
    assert [sentence.speech for sentence in document.sentences][:2] == [False, True]
    assert "flood" in dict(mentions)
    assert pipeline.predict(ARTICLE, headline=False).headline is None


def test_file_with_bom_and_crlf_gives_same_annotations(pipeline, tmp_path):
    (tmp_path / "my story.TXT").write_bytes(
        b"\xef\xbb\xbf\r\n" + ARTICLE.replace("\n", "\r\n").encode()
    )
    (predicted,) = pipeline.predict_files([tmp_path])
    assert "\r\n" in predicted.text
    assert extract_annotations(predicted) == extract_annotations(pipeline.predict(ARTICLE))


def test_predict_keeps_input_mentions(pipeline, search_all_result, sample):
    document = sample.split("test")[0]
    for model in (pipeline, newstune.load(search_all_result.folder / "pairs")):
        predicted = model.predict(document.with_chains(range(len(document.mentions))))
        assert [mention.spans for mention in predicted.mentions] == [
            mention.spans for mention in document.mentions
        ]
        assert len({mention.chain for mention in predicted.mentions}) < len(predicted.mentions)


def test_pair_model_rejects_article_without_mentions(search_all_result):
    with pytest.raises(InputError, match="a pair model needs documents with mentions"):
        newstune.load(search_all_result.folder / "pairs").predict(ARTICLE)


def test_invalid_article_is_reported_and_others_are_annotated(search_all_result, tmp_path, cli):
    oversized_document = Document(
        "crowd", "ab", (Sentence(0, 2),), mentions=(Mention(((0, 1),), 0),) * 1001
    )
    newstune.write_documents([oversized_document], tmp_path / "c.jsonl")
    rows = [
        {"id": 7, "text": ARTICLE, "url": "x"},
        {"summary": "?"},
        {"id": "h", "headline": "Top", "text": "One.\nTwo."},
    ]
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, rows)) + "\n{oops")
    (tmp_path / "b.txt").write_bytes(b"\0\1\2")
    (tmp_path / "d.txt").write_text(" \n")
    status, stdout, stderr = cli(
        "predict", search_all_result.model, tmp_path, tmp_path / "absent.txt"
    )
    records = [json.loads(line) for line in stdout.splitlines()]
    assert (status, [record["id"] for record in records]) == (2, ["7", "h"])
    assert records[1]["headline"] == [0, 3]
    for cause in (
        "line 3: text",
        "line 6",
        "b.txt: a binary",
        "1,001 mentions",
        "d.txt: there is no",
        "absent.txt",
    ):
        assert cause in stderr


@pytest.mark.parametrize("stdin_text", [ARTICLE, json.dumps({"text": ARTICLE})])
def test_profiler_predicts_from_standard_input(search_all_result, cli, monkeypatch, stdin_text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_text.encode())))
    status, stdout, _ = cli("predict", search_all_result.folder / "profiler", "-")
    record = json.loads(stdout)
    assert (status, len(record["sentences"]), "mentions" in record) == (0, 3, False)


def test_tbf_output_offsets_refer_to_input_file(search_all_result, pipeline, tmp_path, cli):
    (tmp_path / "a.txt").write_text(ARTICLE)
    (tmp_path / "a.tbf").write_text(
        cli("predict", search_all_result.model, tmp_path / "a.txt", "--format", "tbf")[1]
    )
    (annotation,) = load_annotations(tmp_path / "a.tbf").values()
    predicted = pipeline.predict(ARTICLE).mentions
    assert annotation.mentions == tuple(replace(mention, probability=None) for mention in predicted)


def test_batch_mixes_articles_with_and_without_mentions(pipeline, sample, tmp_path):
    annotated_document = sample.split("test")[0]
    newstune.write_documents([annotated_document], tmp_path / "b.jsonl")
    for name in "ac":
        (tmp_path / f"{name}.txt").write_text(ARTICLE)
    first, second, third = pipeline.predict_files([tmp_path])
    assert [mention.spans for mention in second.mentions] == [
        mention.spans for mention in annotated_document.mentions
    ]
    assert "flood" in map(first.trigger, first.mentions)
    assert first.mentions == third.mentions


def test_batch_ends_at_character_limit(search_all_result, tmp_path, monkeypatch):
    monkeypatch.setattr(predict_module, "_MAX_BATCH_CHARACTERS", len(ARTICLE) // 2)
    (tmp_path / "a.txt").write_text(ARTICLE)
    paths = iter([tmp_path / "a.txt"] * 3)
    next(newstune.load(search_all_result.folder / "profiler").predict_files(paths))
    assert len(list(paths)) == 2


def test_predict_files_reads_paths_lazily(pipeline, tmp_path):
    (tmp_path / "a.txt").write_text(ARTICLE)
    paths = iter([tmp_path / "a.txt"] * 100)
    next(pipeline.predict_files(paths))
    assert len(list(paths)) > 80


def test_ray_prediction_matches_local_results_and_order(search_all_result, sample, tmp_path):
    newstune.write_documents(sample.documents[:20], tmp_path / "a.jsonl")
    profiler = newstune.load(search_all_result.folder / "profiler")
    paths = [tmp_path / "a.jsonl", "absent"]
    *local_results, _ = profiler.predict_files(paths)
    *ray_results, error = profiler.predict_files(paths, ray=True)
    assert isinstance(error, InputError)
    assert [(document.id, document.get_mention_content_types()) for document in ray_results] == [
        (document.id, document.get_mention_content_types()) for document in local_results
    ]


def test_predict_accepts_list_and_single_path_and_rejects_other_types(
    pipeline, search_all_result, sample, tmp_path
):
    texts = [ARTICLE, "Dam bursts\nThe dam burst.", sample.documents[0]]
    batch_segments, *_ = extract_annotations(pipeline.predict(texts)[0])
    assert batch_segments == extract_annotations(pipeline.predict(ARTICLE))[0]
    documents = newstune.load(search_all_result).predict(texts[:2])
    assert [document.text for document in documents] == texts[:2]
    (tmp_path / "a.txt").write_text(ARTICLE)
    assert [document.text for document in pipeline.predict_files(str(tmp_path))] == [ARTICLE]
    for invalid_input in (tmp_path / "a.txt", {"text": ARTICLE}, [1]):
        with pytest.raises(InputError, match="expected a text or a Document"):
            pipeline.predict(invalid_input)
