"""Tests of the error counts against their definitions, and of the HTML error reports."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from html_pages import HTML_PAYLOAD, open_html
from problems import (
    compute_reference_objective,
    iter_partitions,
    make_random_problem,
    make_random_weights,
)

from newstune import Document, Mention, Sentence
from newstune.ilp.solver import Solver
from newstune.inspection.chain_errors import AlignedDocument, ChainErrors
from newstune.inspection.error_report import ErrorAnalysis
from newstune.inspection.sentence_errors import LabelledSentence, SentenceErrors
from newstune.inspection.term_ablation import solve_and_align_problem
from newstune.metrics.coreference import CoreferenceCounts, GoldChains


def open_error_report(page, errors, directory):
    open_html(page, ErrorAnalysis(HTML_PAYLOAD, errors).render_page(), directory)


@pytest.mark.parametrize("seed", range(20))
def test_merge_and_split_counts_match_muc_errors(seed):
    rng = random.Random(seed)
    problem = make_random_problem(seed, 12)
    chains = [rng.randrange(5) for _ in range(12)]
    counts = CoreferenceCounts(*GoldChains(problem.gold).compute_counts(chains))
    error_counts = AlignedDocument.from_problem(problem, chains).count_errors()
    assert error_counts["wrong merges"] == counts.muc_response - counts.muc_correct
    assert error_counts["wrong splits"] == counts.muc_key - counts.muc_correct


def test_term_effect_matches_brute_force_ablation():
    def find_optimal_links(problem, weights):
        best = min(
            iter_partitions(6),
            key=lambda chains: compute_reference_objective(problem, weights, chains),
        )
        return {(i, j) for i, j in itertools.combinations(range(6), 2) if best[i] == best[j]}

    changed_count = 0
    for seed in range(8):
        problem, weights = make_random_problem(seed, 6, spread=1), make_random_weights(seed)
        effects = solve_and_align_problem(problem, weights, Solver()).term_effects
        assert list(effects) == ["k_m", "k_c", "k_s", "k_n", "k_p", "k_l"]
        full_links = find_optimal_links(problem, weights)
        for term, effect in effects.items():
            ablated_links = find_optimal_links(problem, weights.zero_out_terms([term]))
            assert (set(effect.added), set(effect.removed)) == (
                full_links - ablated_links,
                ablated_links - full_links,
            )
            changed_count += full_links != ablated_links
    assert changed_count > 8


def test_matrix_cell_lists_sentences_with_context_by_confidence(browser_page, tmp_path):
    texts = ["One.", HTML_PAYLOAD, "Three.", "Four."]
    ends = np.cumsum([len(text) + 1 for text in texts]).tolist()
    sentences = tuple(
        Sentence(end - len(text) - 1, end - 1) for text, end in zip(texts, ends, strict=True)
    )
    document = Document(HTML_PAYLOAD, " ".join(texts), sentences)
    labels = [
        ("a", "a", 0.99),
        ("a", HTML_PAYLOAD, 0.6),
        ("a", HTML_PAYLOAD, 0.9),
        (HTML_PAYLOAD, "a", 0.7),
    ]
    labelled = [LabelledSentence(document, index, *row) for index, row in enumerate(labels)]
    open_error_report(
        browser_page, SentenceErrors(["a", "unused", HTML_PAYLOAD], labelled), tmp_path
    )

    assert browser_page.locator("#matrix td").all_text_contents() == ["1", "2", "1", ""]
    assert browser_page.locator(".words:visible").all_text_contents() == [
        "Three.",
        "Four.",
        HTML_PAYLOAD,
    ]
    browser_page.click("#matrix .incorrect a")
    assert browser_page.locator(".words:visible").all_text_contents() == ["Three.", HTML_PAYLOAD]
    assert browser_page.locator(".context:visible").all_text_contents() == [
        HTML_PAYLOAD,
        "Four.",
        "One.",
        "Three.",
    ]
    assert (browser_page.title(), browser_page.locator("img").count()) == ("Errors", 0)


def test_report_size_is_bounded_for_1000_labels():
    document = Document("d", "Words.", (Sentence(0, 6),))
    rng = random.Random(0)
    classes = list(map(str, range(1000)))
    labelled = [
        LabelledSentence(document, 0, *rng.choices(classes, k=2), 0.5) for _ in range(50_000)
    ]
    assert len(ErrorAnalysis("dev", SentenceErrors(classes, labelled)).render_page()) < 200_000


def test_chain_report_shows_gold_and_predicted_side_by_side(browser_page, tmp_path):
    text = "fire blaze flood rain <b>x"
    spans = [((0, 4),), ((5, 10),), ((11, 16),), ((17, 21),), ((22, 26),)]
    key = Document(HTML_PAYLOAD, text, (Sentence(0, len(text)),))
    gold = replace(key, mentions=tuple(map(Mention, spans[:4], [0, 0, 1, 2], strict=True)))
    predicted = replace(
        key, mentions=tuple(map(Mention, spans[:3] + spans[4:], [0, 1, 1, 2], strict=True))
    )
    browser_page.set_viewport_size({"width": 340, "height": 600})
    open_error_report(
        browser_page, ChainErrors([AlignedDocument.from_documents(gold, predicted)]), tmp_path
    )
    browser_page.click("summary")
    assert [" ".join(item.split()) for item in browser_page.locator("li").all_text_contents()] == [
        "Missed: rain (sentence 1)",
        "Spurious: <b>x (sentence 1)",
        "Merged: blaze (sentence 1) with flood (sentence 1)",
        "Split: fire (sentence 1) from blaze (sentence 1)",
    ]
    left, right = browser_page.locator(".pair > div").all()
    assert left.locator("[data-number]").all_text_contents() == ["fire", "blaze"]
    assert right.locator("[data-number]").all_text_contents() == ["blaze", "flood"]
    assert browser_page.locator("mark.unmatched").all_text_contents() == ["rain", "<b>x"]
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 340
