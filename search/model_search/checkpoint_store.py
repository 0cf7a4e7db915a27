"""Storage of the replicates' models and validation probabilities."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.file_io import atomic_write
from newstune.models.storage import WEIGHTS_FILENAME
from newstune.search.execution.trainable import ReplicateOutput
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.storage.filenames import WORK_DIRECTORY
from newstune.search.storage.legacy import add_epoch_axis

_MODELS_DIRECTORY = "finalists"
_PROBABILITIES_DIRECTORY = "probabilities"
_MAX_MODEL_BYTES = 2 * 10**9  # beyond this total, ensemble members are retrained


class CheckpointStore:
    """The checkpoints in a search directory.

    A fresh replicate's model is always saved, and others until they total `_MAX_MODEL_BYTES`.
    """

    def __init__(self, search_directory: Path) -> None:
        self._search_directory = search_directory
        self._model_bytes = sum(
            file.stat().st_size
            for file in search_directory.glob(f"{_MODELS_DIRECTORY}/*/{WEIGHTS_FILENAME}")
        )

    def get_model_directory(self, replicate: ReplicateResult) -> Path:
        return self._search_directory / _MODELS_DIRECTORY / _get_checkpoint_name(replicate)

    def has_model(self, replicate: ReplicateResult) -> bool:
        return (self.get_model_directory(replicate) / WEIGHTS_FILENAME).is_file()

    def _get_probabilities_path(self, replicate: ReplicateResult) -> Path:
        filename = f"{_get_checkpoint_name(replicate)}.npy"
        return self._search_directory / _PROBABILITIES_DIRECTORY / filename

    def load_probabilities(self, replicate: ReplicateResult) -> Floats | None:
        """Return the validation probabilities for `EnsembleSelector`, or None if not saved."""
        path = self._get_probabilities_path(replicate)
        return add_epoch_axis(np.load(path)) if path.is_file() else None

    def save_output(self, output: ReplicateOutput) -> None:
        """Save the model and the probabilities of `output`, if it has them."""
        replicate = output.replicate
        if output.model and (replicate.is_fresh or self._model_bytes < _MAX_MODEL_BYTES):
            directory = self.get_model_directory(replicate)
            with atomic_write(directory) as temp_path:  # unlike `save`, it does not wait for fsync
                output.model.write_files(temp_path, base_directory=directory)
            self._model_bytes += len(output.model.weights)
        if output.probabilities is not None:
            with (
                atomic_write(self._get_probabilities_path(replicate)) as temp_path,
                temp_path.open("wb") as file,
            ):
                np.save(file, output.probabilities.astype(np.float16))

    def get_outer_fold_path(self, fold: int | None, candidate_id: int) -> Path:
        """Return the path of a candidate's result on `fold`, or of its final model for None."""
        name = f"{candidate_id}-all" if fold is None else f"{candidate_id}-fold-{fold}.npy"
        return self._search_directory / WORK_DIRECTORY / name

    def delete_models(self, retained_replicates: Iterable[ReplicateResult]) -> None:
        """Delete all saved models except those of `retained_replicates`."""
        retained_directories = set(map(self.get_model_directory, retained_replicates))
        for directory in self._search_directory.glob(f"{_MODELS_DIRECTORY}/*"):
            if directory not in retained_directories:
                shutil.rmtree(directory, ignore_errors=True)


def _get_checkpoint_name(replicate: ReplicateResult) -> str:
    return f"{replicate.number}-{replicate.seed}"
