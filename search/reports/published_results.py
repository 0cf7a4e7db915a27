"""The results published by Choubey et al. (2020) and Araki et al. (2014)."""

from typing import Final

CONTENT_F1: Final = {
    "svm": {"macro_f1": 38.3, "micro_f1": 45.7},
    "basic": {"macro_f1": 48.8, "micro_f1": 57.5},
    "document_lstm": {"macro_f1": 53.2, "micro_f1": 60.2},
    "headline": {"macro_f1": 53.8, "micro_f1": 60.4},
    "document_encoding": {"macro_f1": 54.4, "micro_f1": 60.9},
    "crf_fine": {"macro_f1": 52.9, "micro_f1": 59.4},
    "crf_coarse": {"macro_f1": 53.5, "micro_f1": 59.6},
}
"""Choubey et al. (2020), table 4."""

SPEECH_F1: Final = {"svm": 69.0, "basic": 81.2, "document_lstm": 82.2}
"""Choubey et al. (2020), table 5."""

ANALYSIS_PERCENTAGES: Final = {
    "Table 7: mentions that are singletons": (51, 91, 79, 84, 86, 95, 84, 83),
    "Table 8: sentences that mention an event of the headline": (58, 15, 23, 15, 10, 9, 14, 14),
    "Table 9: chains that stay in their first content type": (13, 0, 33, 49, 69, 100, 49, 13),
}
"""Choubey et al. (2020): percentages for M1 to D4, on KBP 2015."""

COREFERENCE_AVG: Final = {
    "greedy": {"2016": 39.13, "2017": 39.87},
    "found weights": {"2016": 42.90, "2017": 43.36},
    "without singletons": {"2016": 40.94, "2017": 42.96},
    "without main events": {"2016": 42.06, "2017": 42.12},
    "without intra-type": {"2016": 42.32, "2017": 43.26},
}
"""Choubey et al. (2020), table 10, by the year of KBP."""

FIRST_STAGE_BLANC: Final = {"fc": 70.01, "sp": 56.19, "ss": 61.49, "nc": 64.02}
"""Araki et al. (2014), table 2: BLANC on the IC corpus."""

VOTING_BLANC: Final = {"vote_max": 58.74, "vote_sum": 59.45}
"""Araki et al. (2014), table 3: BLANC for SP with options 1 and 2."""
