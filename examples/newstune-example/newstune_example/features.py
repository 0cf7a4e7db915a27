"""A pair feature group: whether the two mentions are inside quotations."""

import re

import numpy as np
from numpy.typing import ArrayLike

from newstune.plugins import Mentions, PairConfig, PairFeatures

_QUOTATION = re.compile(r'["“][^"“”]*["”]')


def compute_quote_features(example: Mentions, config: PairConfig) -> ArrayLike:
    """Return [mention, mention, 2]: whether both mentions are quoted, and whether only one is."""
    starts = np.array([mention.start for mention in example.mentions])
    is_quoted = np.zeros(len(starts), bool)
    for quotation in _QUOTATION.finditer(example.document.text):
        is_quoted |= (quotation.start() <= starts) & (starts < quotation.end())
    both_quoted = is_quoted[:, None] & is_quoted
    one_quoted = is_quoted[:, None] != is_quoted
    return np.stack([both_quoted, one_quoted], axis=2)


QUOTES = PairFeatures(compute_quote_features)
