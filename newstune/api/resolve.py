"""The `resolve` function, which solves the coreference ILP for each document of a problems file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from newstune.core.config import read_yaml
from newstune.core.errors import InputError
from newstune.core.registry import require_plugins
from newstune.ilp.problem import Problem, read_problems
from newstune.ilp.rescaling import LinkRule, rescale_scores
from newstune.ilp.solver import Solver
from newstune.ilp.solver_config import SolverConfig, SolverName
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.pipeline.solution import ProblemSolution, solve_problem
from newstune.search.storage.filenames import BEST_CONFIG_FILE

WeightsLike = str | os.PathLike[str] | Weights | Mapping[str, object] | None


def resolve(
    problems: str | Path | Sequence[Problem],
    weights: WeightsLike = None,
    *,
    link_threshold: float | None = None,
    solver: SolverName = "auto",
    time_limit: float | None = None,
    branch_steps: int | None = None,
) -> Iterator[ProblemSolution]:
    """Solve the coreference ILP for each document, given its pair scores.

    All input is validated before the function returns. The documents are solved during iteration.

    Args:
        problems: A JSON Lines file of pair scores, or a sequence of `Problem`s.
        weights: A YAML file with a `weights:` key, a search directory, or a mapping of weights. By
            default the paper's weights.
        link_threshold: The pair probability above which a link lowers the ILP's cost. By default
            the `link_threshold:` of the YAML file, or else 0.5.
        solver: The MIP solver: `gurobi`, `cbc`, or `auto`, which uses Gurobi and falls back to CBC
            for each solve that Gurobi rejects.
        time_limit: The MIP solver's time limit for one document, in seconds. By default 60.
        branch_steps: The step limit of the built-in exact solver, after which a component goes to
            the MIP solver. 0 sends every component to it.

    Returns:
        An iterator with one result for each document: its `id`, the `chains` of its mentions, the
        `objective` value, and whether the solution is proven `optimal`.

    Raises:
        InputError: If the problems, weights or solver options are invalid, or the solver is
            unavailable.
    """
    parsed_weights, link_rule = _read_weights(weights)
    if link_threshold is not None:
        link_rule = LinkRule.parse({"link_threshold": link_threshold}, "resolve")
    if isinstance(problems, str | Path):
        problems = read_problems(Path(problems))
    options = {"name": solver, "time_limit": time_limit, "branch_steps": branch_steps}
    overrides = {key: value for key, value in options.items() if value is not None}
    ilp_solver = Solver(SolverConfig.parse(overrides, "solver"))
    ilp_solver.check_gurobi()
    rescaled_problems = (rescale_scores(problem, link_rule.link_threshold) for problem in problems)
    return _resolve_all(rescaled_problems, parsed_weights, ilp_solver)


def _read_weights(source: WeightsLike) -> tuple[Weights, LinkRule]:
    """Return the weights and the link threshold of `source`.

    A pipeline's `decisions:` key is ignored, since its problems file is already postprocessed.
    """
    if source is None:
        return PAPER_WEIGHTS, LinkRule()
    if not isinstance(source, str | os.PathLike):
        return Weights.parse(source, "weights"), LinkRule()

    path = Path(source, BEST_CONFIG_FILE) if Path(source).is_dir() else Path(source)
    content = read_yaml(path)
    if not isinstance(content.get("weights"), Mapping):
        raise InputError(f"{path}: expected `weights:` with k_m, k_c, k_l, k_s and k_n under it")
    require_plugins(content.get("plugins"), ["link_terms"], path)
    link_rule = LinkRule.parse_known_fields(content, path)
    return Weights.parse(content["weights"], path), link_rule


def _resolve_all(
    problems: Iterable[Problem], weights: Weights, solver: Solver
) -> Iterator[ProblemSolution]:
    with closing(solver):
        for problem in problems:
            yield solve_problem(problem, weights, solver)
