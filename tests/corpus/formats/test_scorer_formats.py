"""The TBF and CoNLL formats, and scoring files in them."""

import gzip
import json

import pytest

from newstune import InputError, load_corpus, score
from newstune.corpus.event_types import KBP_2016_TYPES
from newstune.corpus.formats.kbp_packages import PUBLISHED_SIZES
from newstune.corpus.scorer_files import load_annotations


def test_tbf_with_source_texts_loads_as_corpus(tmp_path, sample, cli):
    assert cli("data", "convert", "sample", tmp_path / "all.tbf")[0] == 0
    for document in sample.documents:
        (tmp_path / f"{document.id}.txt").write_bytes(document.text.encode())
    for reloaded, document in zip(load_corpus(tmp_path).documents, sample.documents, strict=True):
        assert reloaded.mentions == document.mentions
        assert sorted(reloaded.subevents) == sorted(document.subevents)


def test_conll_round_trip_preserves_chains(tmp_path, sample, cli):
    assert cli("data", "convert", "sample", tmp_path / "test.conll", "--split", "test")[0] == 0
    annotations = load_annotations(tmp_path / "test.conll").values()
    for reloaded, document in zip(annotations, sample.split("test"), strict=True):
        assert [mention.chain for mention in reloaded.mentions] == [
            mention.chain for mention in document.mentions
        ]


def format_tbf(*mentions, chain=""):
    lines = [
        f"s\td\tE{index}\t{index},{index + 1}\tw\t{event_type}\tActual"
        for index, event_type in mentions
    ]
    relation = [f"@Coreference\tC\t{chain}"] if chain else []
    return "\r\n".join(["\ufeff#BeginOfDocument d", *lines, "", *relation, "#EndOfDocument"])


def test_score_supports_span_match_type_match_and_no_singletons(tmp_path):
    key, response = tmp_path / "key.tbf", tmp_path / "response.tbf"
    key.write_text(format_tbf((1, "Life_Die"), (2, "Life_Die"), (3, "A"), (4, "A"), chain="E1,E2"))
    response.write_text(format_tbf((1, "life.die"), (2, "Life_Die"), (3, "B"), chain="E1,E2"))
    by_span, by_type = score(key, response), score(key, response, match="type")
    assert (by_span["mention_precision"], by_span["mention_recall"]) == (100, 75)
    assert (by_type["mention_precision"], by_type["mention_recall"]) == pytest.approx((200 / 3, 50))
    assert score(key, response, singletons=False)["avg"] == 100


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("#begin document d\nw (1\n#end document", "line 2: chain 1 is never closed"),
        ("#begin document d\nw 1)\n#end document", "line 2: chain 1 closes"),
        ("#begin document d\nw x\n#end document", "line 2: 'x'"),
        ("#begin document d\nw (1)\n", "no #end document"),
        ("#BeginOfDocument d\ns d E1 1,2\n#EndOfDocument", "line 2: .*tabs"),
        ("#BeginOfDocument d\n", "no #EndOfDocument"),
        ("#BeginOfDocument d\ns\td\tE1\tt1,t2\tw\n#EndOfDocument", "line 2: .*token ids"),
        ("", "neither CoNLL"),
    ],
)
def test_load_annotations_rejects_malformed_file(tmp_path, text, expected_message):
    (tmp_path / "key").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        load_annotations(tmp_path / "key")


def test_score_drops_non_kbp_2016_types_from_key_and_response(tmp_path, cli):
    key, response, filtered = (tmp_path / f"{name}.tbf" for name in ("key", "response", "filtered"))
    key.write_text(format_tbf((1, "Life_Die"), (2, "Life_Die"), (3, "Contact_Meet"), chain="E1,E2"))
    scored_mentions = (1, "life.die"), (2, "Life_Injure"), (4, "Justice_Arrest-Jail")
    filtered.write_text(format_tbf(*scored_mentions, chain="E1,E2"))
    response.write_text(
        format_tbf(*scored_mentions, (3, "Justice_Sue"), (5, "Life_Marry"), chain="E1,E5,E2")
    )
    scores = json.loads(cli("score", key, response, "--types", "kbp-2016", "--json")[1])
    assert scores == pytest.approx(score(key, filtered))
    assert scores["span_matched_avg"] == scores["avg"] > scores["type_matched_avg"]
    assert scores["type_matched_avg"] == pytest.approx(score(key, filtered, match="type")["avg"])
    _, table, stderr = cli("score", key, response)
    assert "Span-matched" in table
    assert "type-matched avg" in table
    assert "--types kbp-2016" in stderr


def test_published_tbf_has_exactly_the_kbp_2016_types(reference_data_directory):
    annotations = load_annotations(
        reference_data_directory / "tbf/choubey-huang-2018-kbp2017.tbf"
    ).values()
    assert {
        mention.normalized_type for annotation in annotations for mention in annotation.mentions
    } == KBP_2016_TYPES
    assert len(annotations) == PUBLISHED_SIZES["2017"]


@pytest.mark.parametrize("begin", ["# begin document", "#Begin  Document", "  #\tbegin document"])
def test_conll_accepts_whitespace_in_document_markers(tmp_path, begin):
    rows = "(d); part 000\nd a (1)\n# a comment\nd # -\nd b (1)\n"
    (tmp_path / "key").write_text(f"#begin document {rows}#end document")
    (tmp_path / "response.gz").write_bytes(gzip.compress(f"{begin} {rows}# end document".encode()))
    assert score(tmp_path / "key", tmp_path / "response.gz")["avg"] == 100


def test_score_rejects_incompatible_offsets(tmp_path):
    (tmp_path / "a").write_text("#begin document d\nw -\nw (1)\n#end document")
    (tmp_path / "b").write_text("#begin document d\nw (1)\n#end document")
    (tmp_path / "c").write_text(format_tbf((1, "A")))
    with pytest.raises(InputError, match="2 tokens in the key, but 1"):
        score(tmp_path / "a", tmp_path / "b")
    with pytest.raises(InputError, match="CoNLL counts tokens"):
        score(tmp_path / "a", tmp_path / "c")


def test_tbf_counts_unsupported_relations(tmp_path, capfd):
    (tmp_path / "a").write_text(
        format_tbf((1, "A"), (2, "A"), chain="E1,E2").replace("Coreference", "After")
    )
    load_annotations(tmp_path / "a")
    assert (
        "Ignored 1 relations other than coreference and subevents (@after 1)"
        in capfd.readouterr().err
    )


def write_conll(path, cells):
    lines = [f"d\t{index}\t#word\t{cell}" for index, cell in enumerate(cells.split())]
    path.write_text("\n".join(["#begin document d", "# part 1", *lines, "#end document"]))
    return path


@pytest.mark.parametrize(
    ("cells", "expected_cells"),
    [
        ("(1 1 1) _ (1)", "(1 - 1) - (1)"),
        ("(1 1|(2 1|2 2)|1 1|(3) 1)", "(1 (2 - 2) (3) 1)"),
        ("(12 12|-  12)| 7", "(12 - 12) -"),
    ],
)
def test_conll_ignores_bare_numbers_on_inner_tokens(tmp_path, cells, expected_cells):
    expected = load_annotations(write_conll(tmp_path / "b.conll", expected_cells))
    assert load_annotations(write_conll(tmp_path / "a.conll", cells)) == expected
    assert expected["d"].token_count == len(cells.split())


def test_conll_with_only_bare_numbers_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no mention in brackets"):
        load_annotations(write_conll(tmp_path / "a.conll", "1 - 1"))
