"""The commands `newstune resolve` and `newstune score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import newstune
from newstune.cli.parameters import JsonFlag
from newstune.core.tables import Table


def resolve(
    problems: Path,
    /,
    *,
    weights: Path | None = None,
    link_threshold: float | None = None,
    solver: Literal["auto", "gurobi", "cbc"] = "auto",
    time_limit: float | None = None,
    branch_steps: int | None = None,
) -> None:
    """Solve the coreference ILP, and print one line of JSON for each document.

    Each line has the document's `id`, the `chains` of its mentions, the `objective` value, and
    whether the solution is proven `optimal`.

    Args:
        problems: A JSON Lines file of pair scores.
        weights: A YAML file with a `weights:` key, or a search directory. By default the paper's
            weights.
        link_threshold: The pair probability above which a link lowers the ILP's cost. By default
            that of the weights file, or else 0.5.
        solver: The MIP solver. `auto` uses Gurobi, and CBC for each solve that Gurobi rejects.
        time_limit: The MIP solver's time limit for one document, in seconds. By default 60.
        branch_steps: The step limit of the built-in exact solver, after which a component goes to
            the MIP solver. 0 sends every component to it.
    """
    solutions = newstune.resolve(
        problems,
        weights,
        link_threshold=link_threshold,
        solver=solver,
        time_limit=time_limit,
        branch_steps=branch_steps,
    )
    for solution in solutions:
        print(json.dumps(asdict(solution)))


def score(
    key: str,
    response: str,
    /,
    *,
    match: Literal["span", "type"] = "span",
    types: Literal["all", "kbp-2016"] | None = None,
    split: str | None = None,
    no_singletons: bool = False,
    as_json: JsonFlag = False,
) -> None:
    """Score coreference chains with MUC, B3, CEAF-e and BLANC.

    Args:
        key: The gold chains: a CoNLL file, a TBF file or a corpus.
        response: The predicted chains, in one of the same forms.
        match: Match mentions by span, as in the paper, or by span and type, as in the KBP task.
        types: The event types to score. By default kbp-2016 if the key is the LDC's KBP packages,
            and otherwise all.
        split: The split to score, if the key is a corpus. By default the splits that the response
            covers.
        no_singletons: Remove the singletons from both sides before scoring.
    """
    scores = newstune.score(
        key, response, match=match, singletons=not no_singletons, types=types, split=split
    )
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    rows = []
    for metric in ("muc", "b3", "ceaf_e", "blanc", "avg", "mention"):
        f1 = scores["mention_f1" if metric == "mention" else metric]
        rows.append([metric, scores.get(f"{metric}_precision"), scores.get(f"{metric}_recall"), f1])
    other_match = "type" if match == "span" else "span"
    other_average = scores.get(f"{other_match}_matched_avg")
    note = "" if other_average is None else f"The {other_match}-matched avg is {other_average:.2f}."
    title = f"{match.capitalize()}-matched"
    print(Table(title, ["metric", "precision", "recall", "F1"], rows, note))
