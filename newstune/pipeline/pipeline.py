"""The `Pipeline` class: content types, mentions, pair and singleton scores, then ILP chains."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self

from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.event_types import TypeSet
from newstune.corpus.loader import load_corpus_quietly
from newstune.ilp.weights import PAPER_WEIGHTS, Weights
from newstune.metrics.coreference import build_match_report
from newstune.metrics.matching import MatchRule
from newstune.models.datasets import filter_labelled_documents
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.providers import (
    EncodingProvider,
    InMemoryEncoders,
    load_cached_encodings,
)
from newstune.models.events.config import TriggerConfig
from newstune.models.events.pairs import PairModel
from newstune.models.events.triggers import TriggerModel
from newstune.models.nn import device
from newstune.models.profiler.model import Profiler
from newstune.models.storage import (
    compute_checksum,
    find_model_directory,
    publish_model,
    write_manifest,
)
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.coreference_counts import compute_counts_by_match
from newstune.pipeline.detector_crossfit import (
    CrossFittedDetector,
    detect_in_fold,
    split_into_folds,
)
from newstune.pipeline.manifest import PipelineManifest
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.problem_builder import DocumentPrediction, add_gold_chains
from newstune.pipeline.recipe import PipelineRecipe
from newstune.pipeline.scoring_config import CorpusScoring, ScoringConfig
from newstune.pipeline.solution import solve_problem
from newstune.pipeline.stage_loader import load_or_train_stage
from newstune.pipeline.stages import PipelineStages
from newstune.pipeline.training import TRAINING_DOCUMENTS_LOCATION, StageTrainer
from newstune.storage.publishing import get_published_path

if TYPE_CHECKING:
    from newstune.ilp.solver import Solver

_BATCH_SIZE = 32  # documents whose encodings are in memory at once


@dataclass(frozen=True)
class Pipeline(PipelineStages):
    """An event coreference pipeline: four trained models and the ILP weights.

    Example:
        >>> corpus = newstune.load_corpus("sample")
        >>> pipeline = Pipeline.train(PipelineConfig(), corpus.split("train"))
        >>> pipeline.evaluate(corpus.split("test"))["avg"]
        >>> pipeline.save("my-pipeline")

    Attributes:
        profiler: The content type classifier.
        pairs: The pair model.
        singletons: The singleton classifier.
        triggers: The trigger detector, or None in a pipeline that only links existing mentions.
        weights: The weights of the ILP's terms.
        decisions: The thresholds and the calibration that are applied before the ILP.
        scoring: The default scoring config of `evaluate`.
        corpus: The name or path of the training corpus, if it has one.
        corpus_hash: The hash of that corpus.
    """

    weights: Weights = PAPER_WEIGHTS
    decisions: PostprocessingConfig = field(default_factory=PostprocessingConfig)
    scoring: ScoringConfig = field(default_factory=ScoringConfig)
    corpus: str | None = None
    corpus_hash: str | None = None

    @cached_property
    def _encoders(self) -> InMemoryEncoders:
        return InMemoryEncoders()

    @cached_property
    def _solver(self) -> Solver:
        return _create_solver()

    @classmethod
    def train(
        cls,
        config: PipelineConfig,
        documents: Sequence[Document],
        *,
        seed: int = 0,
        threads: int = 1,
        profiler: Profiler | None = None,
        pairs: PairModel | None = None,
        detection: CrossFittedDetector | None = None,
        with_triggers: bool = True,
    ) -> Self:
        """Train the models, and return a pipeline with the paper's ILP weights.

        Args:
            config: The configs of the models.
            documents: The training documents, with gold mentions.
            seed: The random seed.
            threads: The number of CPU threads for training.
            profiler: A trained profiler to use instead of training one.
            pairs: A trained pair model to use instead of training one.
            detection: A cross-fitted detector for `train_on: predicted`. By default it is trained.
            with_triggers: Whether to train a trigger detector if cross-fitting provides none.

        Raises:
            InputError: The documents lack the annotations that a model needs.
        """
        config = config.pin_revisions()
        documents = filter_labelled_documents(
            TriggerModel, config.triggers, documents, TRAINING_DOCUMENTS_LOCATION
        )
        if profiler is None and config.profiler_from:
            profiler = load_or_train_stage(Profiler, config.profiler, config.profiler_from)
        if pairs is None and config.pairs_from:
            pairs = load_or_train_stage(PairModel, config.pairs, config.pairs_from)
        for encoder in config.get_encoders():
            EncoderCache(*encoder).fill(documents)  # on all cores, before the thread limit

        with device.use_thread_count(threads):
            if detection is None and config.train_on == "predicted":
                folds = range(len(split_into_folds(documents, config.folds)))
                fold_detectors = [detect_in_fold(config, documents, fold, seed) for fold in folds]
                detection = CrossFittedDetector.from_folds(fold_detectors)
            candidates = detection.candidates if detection else None
            trainer = StageTrainer(config, documents, seed, candidates)
            profiler = profiler or trainer.train_profiler()
            pairs = pairs or trainer.train_pair_model()
            singletons = trainer.train_singleton_model(profiler)
            triggers = detection.detector if detection else None
            if triggers is None and with_triggers:
                triggers = trainer.train_trigger_detector()
        return cls(
            profiler, pairs, singletons, triggers, decisions=config.get_default_postprocessing()
        )

    def with_recipe(self, recipe: PipelineRecipe, corpus: Corpus) -> Self:
        """Return a copy with the weights, postprocessing and scoring of `recipe`, and `corpus`."""
        config = recipe.config
        if config.content_types_from or config.train_on_dev:  # `evaluate` loads the original corpus
            corpus = load_corpus_quietly(corpus.name, ANY_LABELS).with_splits()
        return replace(
            self,
            weights=recipe.weights,
            decisions=recipe.decisions,
            scoring=recipe.scoring,
            corpus=corpus.name,
            corpus_hash=corpus.digest,
        )

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        """Return copies of `documents` with predicted sentence labels and coreference chains.

        Mentions are detected in a document whose `mentions` is None. Otherwise its existing
        mentions are linked.

        Raises:
            InputError: A document needs mention detection, but there is no trigger detector.
        """
        annotated: list[Document] = []
        for batch in batched(documents, _BATCH_SIZE, strict=False):
            annotated += self.annotate(batch)
        return annotated

    def annotate(self, batch: Sequence[Document]) -> list[Document]:
        """Do as `predict` does for one batch, whose encodings must all fit in memory."""
        annotated: list[Document] = []
        for needs_detection, documents in groupby(
            batch, lambda document: document.mentions is None
        ):
            predictions = self._run_models(list(documents), needs_detection, self._encoders)
            annotated += map(self._link_mentions, predictions)
        return annotated

    def _link_mentions(self, prediction: DocumentPrediction) -> Document:
        document = prediction.document
        solution = solve_problem(prediction.problem, self.weights, self._solver)
        if not solution.optimal:
            log_notice(f"{document.id}: the solver timed out, so the chains are not proven optimal")
        assert prediction.probabilities is not None
        return self.pairs.link_mentions(document, prediction.probabilities, solution.chains)

    def evaluate(
        self, documents: Corpus | Sequence[Document], scoring: ScoringConfig | None = None
    ) -> dict[str, float]:
        """Score the predicted chains against the gold chains.

        Args:
            documents: Documents with gold mentions. They are not checked against the training
                documents, so the caller must hold them out.
            scoring: Which mentions are scored and how they are matched. By default, `self.scoring`.

        Returns:
            The F1 scores in percent under `muc`, `b3`, `ceaf_e`, `blanc` and `avg`, and further
            keys such as `muc_recall` and `mention_f1`.
        """
        scoring = scoring or self.scoring
        if not isinstance(documents, Corpus):
            documents = Corpus("the documents", tuple(documents))
        _, predictions = self.predict_gold_documents(documents, scoring)
        return self.score_predictions(predictions, scoring.match)

    def predict_gold_documents(
        self, corpus: Corpus, scoring: ScoringConfig
    ) -> tuple[list[Document], list[DocumentPrediction]]:
        """Return the documents that have gold mentions, and the models' prediction for each."""
        gold = filter_labelled_documents(
            TriggerModel, TriggerConfig(), corpus.documents, corpus.name
        )
        mention_documents = gold if scoring.mentions == "gold" else None
        corpus_scoring = scoring.resolve_for_corpus(corpus)
        return gold, self.build_problems(gold, mention_documents, corpus_scoring)

    def score_predictions(
        self, predictions: Sequence[DocumentPrediction], match: MatchRule
    ) -> dict[str, float]:
        """Solve each problem, and score its chains against the gold ones."""
        problems = [prediction.problem for prediction in predictions]
        with closing(_create_solver()) as solver:
            counts = compute_counts_by_match(problems, self.weights, solver)
        unproven_count = solver.stats.figures["unproven"]
        if unproven_count:
            log_notice(f"{unproven_count} solves timed out, and are not proven optimal")
        return build_match_report(counts, match)

    def build_problems(
        self,
        gold: Sequence[Document],
        mention_documents: Sequence[Document] | None,
        scoring: CorpusScoring,
    ) -> list[DocumentPrediction]:
        """Return each document's prediction, whose ILP problem includes the gold chains.

        Args:
            gold: The documents with gold mentions.
            mention_documents: The same documents with the mentions to link, or None to detect them.
            scoring: The event types to score, and whether to match by type too.
        """
        needs_detection = mention_documents is None
        documents = gold if mention_documents is None else mention_documents
        predictions = []
        for batch in batched(documents, _BATCH_SIZE, strict=False):
            predictions += self._run_models(
                batch, needs_detection, load_cached_encodings, scoring.types
            )
        pairs = zip(predictions, gold, strict=True)
        return [add_gold_chains(prediction, document, scoring) for prediction, document in pairs]

    def _run_models(
        self,
        documents: Sequence[Document],
        needs_detection: bool,
        encode: EncodingProvider,
        types: TypeSet = "all",
    ) -> list[DocumentPrediction]:
        if not needs_detection:
            predictions = self.predict_with_existing_mentions(documents, encode, types)
        else:
            threshold = self.decisions.candidate_threshold
            candidates = self.predict_with_detected_mentions(documents, encode, types, threshold)
            predictions = list(map(self.decisions.filter_mentions, candidates))
        return list(map(self.decisions.calibrate_prediction, predictions))

    def save(self, folder: str | Path) -> None:
        """Write the pipeline to a model directory, which `newstune predict` and `load` read.

        Args:
            folder: The output directory. A previous model in it is replaced.

        Raises:
            InputError: There is no trigger detector, or a file that is not part of a model would
                be overwritten.
        """
        folder = Path(folder).expanduser()
        if self.triggers is None:
            raise InputError("A pipeline without a trigger detector cannot be saved")
        stages = self.serialize_stages()
        manifest = PipelineManifest(
            plugins=self.weights.terms.get_required_plugins(),
            weights=self.weights,
            decisions=self.decisions,
            corpus=self.corpus,
            corpus_hash=self.corpus_hash,
            scoring=self.scoring,
            stage_checksums={stage.kind: compute_checksum(stage.weights) for stage in stages},
        )
        base_directory = get_published_path(folder)
        with publish_model(folder) as staging_directory:
            write_manifest(
                staging_directory, "pipeline", manifest.dump(base_directory=base_directory)
            )
            for stage in stages:
                stage.write_files(staging_directory / stage.kind, base_directory / stage.kind)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Load a saved pipeline.

        Args:
            folder: A pipeline's model directory, or the directory of a search that exported one.

        Raises:
            InputError: The directory has no pipeline, a checksum does not match, or a required
                plugin is not installed.
        """
        folder = find_model_directory(Path(folder).expanduser())
        manifest = PipelineManifest.from_directory(folder)
        manifest.check_stages(folder)
        return replace(
            cls.load_stages(folder),
            weights=manifest.weights,
            decisions=manifest.decisions,
            scoring=manifest.scoring,
            corpus=manifest.corpus,
            corpus_hash=manifest.corpus_hash,
        )


def _create_solver() -> Solver:
    from newstune.ilp.solver import Solver  # imports Numba, which training does not need

    return Solver()
