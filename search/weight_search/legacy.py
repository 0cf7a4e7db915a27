"""Code that only serves weight searches which earlier releases have stored."""

from collections.abc import Sequence

from newstune.core.config import RawContent
from newstune.core.document import Mention
from newstune.ilp.problem import Problem
from newstune.search.storage.state import InputHashes
from newstune.storage.migrations.v1_to_v2 import compute_format_1_inputs_hash


def list_unhashed_keys(problem: Problem) -> set[str]:
    """Return the unset keys of `problem` that were added after hashes were first stored."""
    keys = {key for key in ("sentences", "event_types", "seed") if getattr(problem, key) is None}
    if problem.gold_by_type is None:
        keys |= {"gold_by_type", "gold_missed_by_type"}
    return keys


def restore_format_1_hash(
    current_hash: str,
    recorded: InputHashes | None,
    mentions: Sequence[Sequence[Mention]],
    config: RawContent,
    pretrained_weights: Sequence[bytes],
) -> str:
    """Return the recorded `models_and_mentions_hash` if format 1 computes it for these inputs.

    Otherwise return `current_hash`.
    """
    if recorded is None or recorded.models_and_mentions_hash == current_hash:
        return current_hash
    format_1_hash = compute_format_1_inputs_hash(mentions, config, pretrained_weights)
    return format_1_hash if recorded.models_and_mentions_hash == format_1_hash else current_hash
