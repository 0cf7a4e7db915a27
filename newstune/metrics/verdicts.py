"""Verdicts on a score difference, from its 95% confidence interval. All reports use them."""

from enum import StrEnum

from newstune.metrics.intervals import Estimate


class Verdict(StrEnum):
    """The outcome of comparing two systems. Each value is the wording in reports."""

    AHEAD = "clearly ahead"
    BEHIND = "clearly behind"
    UNDECIDED = "which may be chance"
    NO_INTERVAL = "too little to tell from chance"


def classify_difference(difference: Estimate) -> Verdict:
    """Return the verdict: AHEAD or BEHIND only if the confidence interval excludes 0."""
    if difference.low is None or difference.high is None:
        return Verdict.NO_INTERVAL
    if difference.low > 0:
        return Verdict.AHEAD
    return Verdict.BEHIND if difference.high < 0 else Verdict.UNDECIDED


def format_difference(difference: Estimate) -> str:
    """Format a score difference with its interval, such as `+1.20 [-0.31, +2.71]`."""
    return f"{difference:+.2f}"


def format_verdict(first: str, second: str, difference: Estimate, metric: str) -> str:
    """Return one sentence on `difference`: the `metric` of `first` minus that of `second`."""
    verdict = classify_difference(difference)
    summary = f"{format_difference(difference)} {metric}"
    if verdict is Verdict.AHEAD:
        sentence = f"{first} is {verdict} of {second}: {summary}."
    elif verdict is Verdict.BEHIND:
        sentence = f"{first} is {verdict} {second}: {summary}."
    elif verdict is Verdict.UNDECIDED:
        sentence = f"{first} cannot be told apart from {second}: {summary}, {verdict}."
    else:
        sentence = f"without an interval, {first} cannot be told apart from {second}: {summary}."
    return sentence[0].upper() + sentence[1:]
