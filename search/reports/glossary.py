"""The glossary of a report, and the display names of metrics and weights."""

import re
from typing import Final

_METRIC_NAMES: Final = {
    "macro_f1": "macro F1",
    "f1": "F1 of speech",
    "mention_f1": "mention F1",
    "blanc": "BLANC",
    "avg": "AVG",
    "muc": "MUC",
    "b3": "B3",
    "ceaf_e": "CEAF-e",
}

WEIGHT_DESCRIPTIONS: Final = {
    "k_m": "headline to main event",
    "k_c": "headline to context",
    "k_l": "leaving a content type",
    "k_s": "links of singletons",
    "k_n": "links of non-singletons",
    "k_p": "links of subevents",
}

# Maps a regular expression that detects a term in a report to (term, definition).
_GLOSSARY: Final = {
    "config": ("config", "One choice of all the settings of a model."),
    "seeds?": ("seed", "One training run. Seeds of the same config differ only by chance."),
    "shared seeds": (
        "shared seeds",
        "The seeds that all configs are trained with, which select the finalists.",
    ),
    "fresh seeds": ("fresh seeds", "New seeds for the finalists, which alone choose the winner."),
    "stopped early": (
        "stopped early",
        "A first seed that was pruned because its score was far below the best.",
    ),
    "ensemble": ("ensemble", "Several trained models whose probabilities are averaged."),
    "dev|validation": (
        "dev, validation",
        "The documents that chose the winner, so its score there is biased upwards.",
    ),
    "test": ("test", "Documents that had no part in the choice. Report this score."),
    "inner_folds": (
        "inner_folds",
        "Cross-validation within the training documents of each test fold.",
    ),
    "cross-validat(ed|ion)|each fold": (
        "cross-validated",
        "Each fold of the documents is scored with a selection made on the other folds.",
    ),
    "±": ("±", "The standard deviation over seeds."),
    "95%": (
        "[low, high]",
        "A 95% confidence interval. A lead whose interval contains 0 may be due to chance.",
    ),
    "macro_f1": ("macro_f1", "The mean of each label's F1. All scores are in percent."),
    "micro_f1": ("micro_f1", "The fraction of sentences with the correct label."),
    "mention_f1": ("mention_f1", "The F1 of finding the words that name events, with exact spans."),
    "typed_f1": ("typed_f1", "The same, where the event type must be right too."),
    "blanc(_..)?": (
        "blanc",
        "The mean of the F1 of the pairs of mentions that have a relation, and of those that "
        "lack it.",
    ),
    "blanc_fc": (
        "fc, sp, ss, nc",
        "A pair is one event, a subevent and its parent, two sister subevents, or unrelated.",
    ),
    "directed_f1": (
        "directed_f1",
        "The F1 of subevent and parent, where the direction must be correct too.",
    ),
    "singletons?(_f1)?": ("singleton", "A mention of an event that is not mentioned again."),
    "ceaf_e": (
        "muc, b3, ceaf_e, avg",
        "Scores of chains, in percent: by links, by mentions and by whole chains. avg is their "
        "mean with blanc.",
    ),
    "chains?|greedy": ("chain", "The mentions of one event."),
    "greedy": ("greedy", "Linking each mention to its likeliest earlier one, without the ILP."),
    "k_m": (
        "ILP, weights",
        "The integer linear program that turns the probabilities of pairs into chains, and the "
        "numbers that scale its structure terms.",
    ),
    "k_m|k_c": (
        "k_m, k_c",
        "Rewards for a link from the headline to a main event, or to a consequence or context.",
    ),
    "k_l": (
        "k_l",
        "A penalty for a chain that starts in one type of sentence and goes on in another.",
    ),
    "k_s|k_n": (
        "k_s, k_n",
        "A penalty for linking a predicted singleton, and a reward for linking two others.",
    ),
    "k_p": (
        "k_p",
        "A penalty for linking mentions that are predicted to be parent and subevent, or sisters.",
    ),
    "link_threshold": (
        "link_threshold",
        "The pair probability above which a link improves the objective. Each system has its own, "
        "tuned in the same way.",
    ),
    "shuffled": (
        "shuffled content types",
        "A control. If it scores as well, the types of the sentences do not help.",
    ),
    "proven": ("proven", "The solver proved the chains optimal for these weights."),
    "(span|type)-matched": (
        "span-matched, type-matched",
        "A mention is correct if it matches a gold mention's span, or its span and event type.",
    ),
}


def get_metric_display_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def find_glossary_entries(text: str) -> list[tuple[str, str]]:
    """Return (term, definition) for each glossary term that occurs in `text`."""
    entries = []
    for pattern, entry in _GLOSSARY.items():
        if re.search(rf"(?<!\w)({pattern})(?!\w)", text, re.IGNORECASE):
            entries.append(entry)
    return entries
