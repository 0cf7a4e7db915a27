"""Subsampling of a search's ranked results to a bounded size."""


def subsample_ranked[Result](ranked: list[Result], max_count: int) -> list[Result]:
    """Return about `max_count` of `ranked`: the best ones, and a strided sample of the rest."""
    if len(ranked) <= max_count:
        return ranked
    top_count = max_count // 2
    stride = len(ranked) // top_count
    return ranked[:top_count] + ranked[top_count::stride]
