"""Tests of weight names, weight vectors and search axes."""

import pickle
import sys

import numpy as np
import pytest
from plugins import install_plugin
from problems import make_random_problem, make_random_weights

from newstune import InputError
from newstune.ilp.objective import Objective
from newstune.ilp.terms import ABLATIONS
from newstune.ilp.weights import BUILT_IN_TERMS, PAPER_WEIGHTS, TermLayout, Weights

PLUGIN_NAMES = ["k_Lemma", "k_a", "K_A", "k_ab", "K_AB", "keys", "k.x", "k_l", "K_M", "k_l.D1"]


@pytest.fixture
def plugins(tmp_path):
    """Install terms with conflicting or invalid names, in a package that must not be imported."""
    entry_points = {"link_terms": dict.fromkeys(PLUGIN_NAMES, "TERM")}
    with install_plugin(tmp_path, "my-terms", "raise SystemExit('imported')", entry_points):
        yield
        assert "my_terms" not in sys.modules


def get_nonzero_weights(terms, vector):
    return {name: value for name, value in zip(terms.names, vector, strict=True) if value}


def test_paper_weights_and_ablations_have_published_values():
    main_events = {"k_m": 3, "k_c": 1}
    singletons = {"k_s": 2.5, "k_n": 0.5}
    intra_type = {"k_l.M2": 0.5, "k_l.C1": 0.5}
    for code in ("C2", "D1", "D2", "D3", "D4"):
        intra_type[f"k_l.{code}"] = 1
    assert (
        get_nonzero_weights(BUILT_IN_TERMS, PAPER_WEIGHTS.to_vector())
        == main_events | singletons | intra_type
    )

    remaining_weights = {}
    for ablation, names in ABLATIONS.items():
        remaining_weights[ablation] = get_nonzero_weights(
            BUILT_IN_TERMS, PAPER_WEIGHTS.zero_out_terms(names).to_vector()
        )
    assert remaining_weights == {
        "without singletons": main_events | intra_type,
        "without main events": singletons | intra_type,
        "without intra-type": main_events | singletons,
    }


@pytest.mark.parametrize(
    "raw_weights",
    [{}, {"k_l": 2}, PAPER_WEIGHTS.dump(), {"k_m": 1, "k_Lemma": 0.25, "keys": 3, "K_A": 0}],
)
def test_weights_round_trip_through_vector_json_and_pickle(plugins, raw_weights):
    weights = Weights.parse(raw_weights, "weights")
    assert weights.terms.to_weights(weights.to_vector()) == weights
    assert Weights.model_validate_json(weights.model_dump_json()) == weights
    assert pickle.loads(pickle.dumps(weights)) == weights
    assert pickle.loads(pickle.dumps(weights.terms)) == weights.terms


def test_weight_names_are_case_insensitive(plugins):
    weights = Weights.parse({"K_S": 1, "K_L": {"d1": 2}, "K_LEMMA": 3}, "weights")
    assert get_nonzero_weights(weights.terms, weights.to_vector()) == {
        "k_s": 1,
        "k_l.D1": 2,
        "k_Lemma": 3,
    }
    assert weights.terms.get_required_plugins() == {"link_terms": {"k_Lemma": "my-terms"}}
    assert weights.zero_out_terms(["k_lemma"]).dump()["k_Lemma"] == 0


def test_plugin_terms_are_sorted_and_deduplicated(plugins):
    terms = TermLayout.from_weight_names(["k_a", "k_l.M2+C1", "k_lemma", "K_A", "k_a", "k_n"])
    assert terms.plugin_terms == ("K_A", "k_Lemma", "k_a")
    assert get_nonzero_weights(terms, terms.to_vector(Weights(k_a=2, k_n=1))) == {
        "k_a": 2,
        "k_n": 1,
    }


def test_built_in_weight_names_take_precedence_over_plugins(plugins):
    assert TermLayout.from_weight_names(["K_M", "k_l", "k_l.D1"]) == BUILT_IN_TERMS
    assert Weights(K_M=1, k_l=2).terms == BUILT_IN_TERMS


@pytest.mark.parametrize(
    ("raw_weights", "expected_error"),
    [
        ({"k_lema": 1}, "'k_lema' is not a weight: did you mean 'k_Lemma'"),
        (
            {"other": 1},
            "choose from k_l, k_m, k_c, k_s, k_n, k_p, K_A, K_AB, k_Lemma, k_a, k_ab, ke",
        ),
        ({"k.x": 1}, "the link term 'k.x' cannot be used, since a dot"),
        ({"k_Ab": 1}, "'k_Ab' could be K_AB or k_ab"),
        ({"k_a": -1}, "k_a: .* greater than or equal to 0"),
        ({"k_a": float("nan")}, "k_a: "),
        ({"k_l": {"M1": 1}}, "'M1' is not one of M2, C1"),
    ],
)
def test_weights_reject_invalid_name_or_value(plugins, raw_weights, expected_error):
    with pytest.raises(InputError, match=expected_error):
        Weights.parse(raw_weights, "weights")


@pytest.mark.parametrize(
    ("axis", "expected_names"),
    [
        ("K_M", "k_m"),
        ("k_lemma", "k_Lemma"),
        ("k_l.d1", "k_l.D1"),
        ("K_L.M2+c1", "k_l.M2 k_l.C1"),
        ("k_l", "k_l.M2 k_l.C1 k_l.C2 k_l.D1 k_l.D2 k_l.D3 k_l.D4"),
    ],
)
def test_get_direction_selects_weights_of_axis(plugins, axis, expected_names):
    terms = TermLayout.from_weight_names([axis])
    assert get_nonzero_weights(terms, terms.get_direction(axis)) == dict.fromkeys(
        expected_names.split(), 1
    )


@pytest.mark.parametrize("axis", ["k_z", "k_l.M1", "k_m.D1", "k_a", "k.x"])
def test_get_direction_rejects_unknown_axis(plugins, axis):
    with pytest.raises(ValueError, match=f"'{axis}' (is not a weight|cannot be used)"):
        BUILT_IN_TERMS.get_direction(axis)


def test_costs_ignore_installed_plugin_without_weight(request):
    def compute_costs():
        weights = make_random_weights(0)
        return Objective.from_problem(make_random_problem(0, 6), weights.terms).compute_costs(
            weights.to_vector()
        )

    costs_without_plugin = compute_costs()
    request.getfixturevalue("plugins")
    np.testing.assert_equal(compute_costs(), costs_without_plugin)
