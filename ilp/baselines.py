"""Baseline clusterings that need no solver, and the shuffled content type control."""

import random

from newstune.core.chains import build_chains_from_links, renumber_chains
from newstune.core.content_types import HEADLINE
from newstune.ilp.problem import Problem


def cluster_greedily(problem: Problem, threshold: float = 0.5) -> list[int]:
    """Link each mention to its highest-scoring antecedent, if the score exceeds `threshold`.

    Returns:
        The chain index of each mention.
    """
    links = []
    for mention in range(1, len(problem)):
        scores = problem.scores[mention]
        best_score = max(scores)
        if best_score > threshold:
            antecedent = scores.index(best_score)
            links.append((antecedent, mention))
    return build_chains_from_links(len(problem), links)


def cluster_by_lemma(problem: Problem) -> list[int]:
    """Link the mentions that have the same lemma.

    Returns:
        The chain index of each mention.

    Raises:
        ValueError: `problem.lemmas` is None.
    """
    if problem.lemmas is None:
        raise ValueError(f"problem {problem.id} has no lemmas")
    return renumber_chains(problem.lemmas)


def shuffle_content_types(problem: Problem) -> Problem:
    """Return a copy of `problem` with the content types of the non-headline mentions shuffled.

    The random seed is `problem.id`.
    """
    body_types = [code for code in problem.content_types if code != HEADLINE]
    random.Random(problem.id).shuffle(body_types)
    shuffled_types = list(problem.content_types)
    for mention, code in enumerate(problem.content_types):
        if code != HEADLINE:
            shuffled_types[mention] = body_types.pop()
    return problem.model_copy(update={"content_types": shuffled_types})
