"""Matching of predicted mentions (the response) to gold mentions (the key)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import Literal

from newstune.core.document import Mention

MatchRule = Literal["span", "type"]


def match_mentions(
    key: Sequence[Mention], response: Sequence[Mention], match: MatchRule = "span"
) -> tuple[list[int | None], list[int]]:
    """Match the response mentions one to one with the key mentions.

    If a span has several mentions, those of equal event type are matched first.

    Args:
        key: The gold mentions.
        response: The predicted mentions.
        match: `span` requires equal spans, and `type` also equal event types.

    Returns:
        The gold chain of each response mention, or None if it is spurious, and the gold chain of
        each missed mention.
    """
    gold, missed = align_mentions(key, response, match)
    return gold, [mention.chain for mention in missed]


def align_mentions(
    key: Sequence[Mention], response: Sequence[Mention], match: MatchRule
) -> tuple[list[int | None], list[Mention]]:
    """Match as `match_mentions` does, but return the missed mentions instead of their chains."""
    gold: list[int | None] = [None] * len(response)
    missed = _match_equal_mentions(key, response, gold, _get_spans_and_type)
    if match == "span":
        missed = _match_equal_mentions(missed, response, gold, _get_spans)
    return gold, missed


def _get_spans(mention: Mention) -> Hashable:
    return mention.spans


def _get_spans_and_type(mention: Mention) -> Hashable:
    return mention.spans, mention.normalized_type


def _match_equal_mentions(
    key: Sequence[Mention],
    response: Sequence[Mention],
    gold: list[int | None],
    get_identity: Callable[[Mention], Hashable],
) -> list[Mention]:
    """Match the mentions for which `get_identity` is equal, and return the unmatched of `key`.

    Each match fills a None entry of `gold` in place with the chain of the key mention.
    """
    unmatched = defaultdict(list)
    for mention in key:
        unmatched[get_identity(mention)].append(mention)
    for index, mention in enumerate(response):
        if gold[index] is not None:
            continue
        candidates = unmatched.get(get_identity(mention))
        if candidates:
            gold[index] = candidates.pop(0).chain
    return list(chain.from_iterable(unmatched.values()))


def remove_singletons(mentions: Sequence[Mention]) -> list[Mention]:
    """Return the mentions whose chain has two or more mentions."""
    chain_sizes = Counter(mention.chain for mention in mentions)
    return [mention for mention in mentions if chain_sizes[mention.chain] > 1]
