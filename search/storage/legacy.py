"""Support for search directories of earlier releases, where a migration of YAML is not enough.

Nothing here affects a search that the current release started. `status` imports this module, so
it imports no corpus or model code at the top.
"""

from __future__ import annotations  # so that `inspect` needs none of the deferred imports

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from newstune.search.racing.state import RaceEvent, RaceState, SeedFinished
from newstune.search.storage.filenames import TRIALS_FILE
from newstune.search.storage.state import read_input_hashes
from newstune.search.storage.trials_csv import TrialsCsvWriter

if TYPE_CHECKING:
    from newstune.core.array_types import Floats, Ints
    from newstune.corpus.corpus import Corpus


def restore_recorded_corpus(corpus: Corpus, directory: Path) -> Corpus:
    """Return `corpus` with the sentence boundaries that the search in `directory` started with."""
    from newstune.corpus.hash_lookup import restore_recorded_segmentation

    input_hashes = read_input_hashes(directory)
    return restore_recorded_segmentation(corpus, input_hashes.corpus_hash if input_hashes else None)


def infer_metric_name(events: Iterable[RaceEvent]) -> str | None:
    """Return the metric of a race whose `search.yaml` lacks it: the first score after the loss."""
    for event in events:
        if isinstance(event, SeedFinished) and event.replicate.history:
            return next(name for name in event.replicate.history[0] if name != "loss")
    return None


def add_missing_trials_file(
    directory: Path, replay_race: Callable[[], RaceState], metric: str, keys: Iterable[str]
) -> None:
    """Write `trials.csv` for a search that finished without one. `keys` are the searched keys."""
    if not (directory / TRIALS_FILE).exists():
        TrialsCsvWriter(directory / TRIALS_FILE, replay_race(), metric, keys).rewrite()


def are_equal_start_points(stored_points: object, requested_points: object) -> bool:
    """Compare `start_from` values, ignoring the keys that configs have gained since then."""
    if not isinstance(stored_points, list) or not isinstance(requested_points, list):
        return False
    if len(stored_points) != len(requested_points):
        return False
    for stored, requested in zip(stored_points, requested_points, strict=True):
        is_complete_config = "encoder.name" in stored  # it was read from a `best.yaml`
        if stored != requested and not (is_complete_config and stored.items() <= requested.items()):
            return False
    return True


def add_epoch_axis(probabilities: Floats) -> Floats:
    """Return [epoch, sentence, class], also for a file with only the best epoch's probabilities."""
    return probabilities.reshape(-1, *probabilities.shape[-2:])


def lacks_model_axis(confusions: Ints) -> bool:
    """Return whether an outer fold's matrices lack the second of [document, model, gold, pred]."""
    return confusions.ndim < 4
