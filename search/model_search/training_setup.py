"""The settings and data of a model search, which the driver and the workers share."""

from collections.abc import Mapping, Sequence

from newstune.core.document import Document
from newstune.corpus.corpus import Corpus
from newstune.models.config import ModelConfig
from newstune.models.datasets import Datasets
from newstune.models.encoder.config import EncoderConfig
from newstune.pipeline.corpus_checks import check_model_corpus
from newstune.pipeline.stage_loader import SEARCHABLE_MODEL_CLASSES, AnyModel
from newstune.search.settings.model_search import ModelSearchConfig


class TrainingSetup:
    """Training on the training split, with selection on the validation split.

    It does not change after construction, so every process has the same view of it.

    Attributes:
        confirms_finalists: Whether the race ends by training the finalists on fresh seeds.
        pinned_encoders: Maps each encoder of the search space to one revision of it.
        metric: The name of the score to maximize.
        documents: The documents that the race trains on or scores.
        test_documents: The documents that only the final evaluation scores.
        corpus_warnings: Caveats about the scores on this corpus.

    Raises:
        InputError: A split lacks the labels that the model needs.
    """

    confirms_finalists = True

    def __init__(self, settings: ModelSearchConfig, corpus: Corpus) -> None:
        self.settings = settings
        self.corpus = corpus
        self.datasets: Datasets[AnyModel] = Datasets(
            SEARCHABLE_MODEL_CLASSES[settings.KIND], corpus
        )
        self.pinned_encoders = {
            encoder.config: encoder.config.pin_revision() for encoder in settings.get_encoders()
        }
        self.metric = settings.build_config({}).metric
        self.documents = self.get_documents(["train", "dev"] if corpus.splits else [None])
        self.test_documents = self.get_documents(corpus.test_splits)
        self.corpus_warnings = check_model_corpus(settings.build_config({}), corpus)

    @property
    def selection_split(self) -> str:
        """The name of the data whose scores select the winner."""
        return self.corpus.resolve_split_name("dev")

    @property
    def scored_splits(self) -> list[str]:
        """The splits on which the winner is scored. The validation split is first."""
        return [self.selection_split, *self.corpus.test_splits]

    def get_documents(self, splits: Sequence[str | None]) -> list[Document]:
        """Return the labelled documents of `splits`. None stands for the whole corpus."""
        documents = []
        for split in splits:
            documents += self.datasets.get_documents(self.settings.build_config({}), split)
        return documents

    def build_config(self, values: Mapping[str, object]) -> ModelConfig:
        """Return the model config for a point of the search space, with its encoders pinned."""
        return self.settings.build_config(values).map_encoders(self.pin_encoder).pin_revisions()

    def pin_encoder(self, encoder: EncoderConfig) -> EncoderConfig:
        return self.pinned_encoders.get(encoder) or encoder.pin_revision()
