"""The loader module of exported MLflow models.

`mlflow.pyfunc.load_model` and `mlflow models serve` import it by the name that each exported model
stores, so it must not be renamed.
"""

from pathlib import Path

from pandas import DataFrame

from newstune.api.predict import Predictor
from newstune.corpus.formats import jsonl


class _PyfuncModel:
    """Adapts a `Predictor` to MLflow's pyfunc interface."""

    def __init__(self, model_directory: str) -> None:
        self._predictor = Predictor(Path(model_directory))

    def predict(self, model_input: DataFrame, params: object = None) -> DataFrame:
        """Annotate the column `text`, and return the documents as JSON in the column `document`."""
        lines = jsonl.render_documents(map(self._predictor.predict, model_input["text"]))
        return model_input[[]].assign(document=[line.rstrip() for line in lines])


_load_pyfunc = _PyfuncModel
