"""The problem source that trains pipelines on a corpus and scores its documents."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from newstune.cluster.resources import TaskResources
from newstune.core.array_types import Bools
from newstune.core.labels import ANY_LABELS
from newstune.core.registry import PluginRequirements, merge_plugin_requirements
from newstune.corpus.loader import load_corpus
from newstune.corpus.writers import write_documents
from newstune.ilp.problem import Problem, write_problems
from newstune.ilp.solver import Solver
from newstune.ilp.weights import Weights
from newstune.inspection.chain_errors import ChainErrors
from newstune.inspection.error_report import ErrorAnalysis
from newstune.inspection.term_ablation import solve_and_align_prediction
from newstune.pipeline.corpus_preparation import prepare_corpus
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.problem_builder import DocumentPrediction, add_gold_chains
from newstune.pipeline.recipe import PipelineRecipe, Recipe
from newstune.pipeline.solution import solve_problem
from newstune.search.execution.worker import select_and_validate_resources
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.filenames import MODEL_DIRECTORY, WORK_DIRECTORY
from newstune.search.storage.legacy import restore_recorded_corpus
from newstune.search.storage.state import InputHashes, format_revisions, read_input_hashes
from newstune.search.tracking.pyfunc import add_pyfunc_flavor
from newstune.search.weight_search.crossfit import FINAL_JOB_NAME, cross_fit_pipelines
from newstune.search.weight_search.legacy import restore_format_1_hash
from newstune.search.weight_search.plan import TrainingPlan, plan_training
from newstune.search.weight_search.postprocessing import RawProblems
from newstune.search.weight_search.problem_masks import get_split_mask, get_validation_splits
from newstune.search.weight_search.problem_source import PreparedProblems

REPLICATES_FILE = "replicates.jsonl"
"""The file with the problems of all seeds. `problems.jsonl` has one problem per document."""

_PROBLEMS_FILE = "problems.jsonl"
_CHAINS_FILE = "chains.tbf"


class CorpusSource:
    """A `ProblemSource` that cross-fits pipelines on `settings.corpus`.

    Args:
        directory: The search directory, which may hold an earlier run.
    """

    def __init__(self, settings: WeightSearchConfig, directory: Path) -> None:
        corpus = load_corpus(str(settings.corpus), ANY_LABELS)
        corpus = restore_recorded_corpus(prepare_corpus(corpus, settings.models), directory)
        self._settings = settings
        self._plan = plan_training(settings, corpus)
        self._work_directory = directory / WORK_DIRECTORY

        self.name = corpus.name
        self.splits = self._plan.splits
        self.types = self._plan.scoring.types
        self.plugins = merge_plugin_requirements(
            self._plan.config.get_required_plugins(), corpus.plugins
        )
        self.warnings = self._plan.warnings
        self.inputs = InputHashes(
            corpus_hash=corpus.digest,
            encoder_revision=format_revisions(
                encoder.config for encoder in self._plan.config.get_encoders()
            ),
            scored_types=None if self.types == "all" else self.types,
            models_and_mentions_hash=_hash_models_and_mentions(
                self._plan, read_input_hashes(directory)
            ),
        )

    def prepare_problems(self) -> PreparedProblems:
        plan = self._plan
        scored = cross_fit_pipelines(plan, self._work_directory, self._select_resources())
        predictions = _CorpusPredictions(
            self._settings, plan, self.plugins, self._work_directory, scored.predictions
        )
        postprocessing = plan.config.get_default_postprocessing()
        if plan.thresholds:
            postprocessing = postprocessing.with_overrides(
                {"candidate_threshold": plan.config.candidate_threshold}
            )
        raw_problems = RawProblems(
            problems=[prediction.problem for prediction in scored.predictions],
            postprocessing=postprocessing,
            calibrate=self._settings.calibrate,
            thresholds=plan.thresholds,
            select_mentions=predictions.select_mentions,
        )
        return PreparedProblems(raw_problems, predictions, scored.overlaps)

    def _select_resources(self) -> TaskResources:
        """Return the resources of a job: a full GPU if it trains an encoder and `gpus` is unset."""
        resources = select_and_validate_resources(self._settings.cpus, self._settings.gpus)
        trains_encoder = any(
            encoder.config.trained_layers for encoder in self._plan.config.get_encoders()
        )
        if trains_encoder and resources.gpus and self._settings.gpus is None:
            return resources.get_maximum()
        return resources


@dataclass(frozen=True)
class _CorpusPredictions:
    """The cross-fitted predictions on a corpus. It is the `ResultExporter` of a `CorpusSource`.

    Attributes:
        predictions: One for each scored document and seed, before postprocessing.
    """

    settings: WeightSearchConfig
    plan: TrainingPlan
    plugins: PluginRequirements
    work_directory: Path
    predictions: list[DocumentPrediction]

    def select_mentions(
        self, postprocessing: PostprocessingConfig, problem_mask: Bools
    ) -> list[Problem]:
        """Return the problems of `problem_mask`, with the mentions that reach the threshold."""
        filtered = self._filter_mentions(postprocessing, compress(self.predictions, problem_mask))
        return [prediction.problem for prediction in filtered]

    def write_export(
        self,
        directory: Path,
        weights: Weights,
        postprocessing: PostprocessingConfig,
        solver: Solver,
    ) -> tuple[Recipe, list[str]]:
        recipe = PipelineRecipe(
            corpus=self.plan.corpus.name,
            seeds=(self.plan.seeds[0],),
            threads=self.plan.threads,
            plugins=merge_plugin_requirements(self.plugins, weights.terms.get_required_plugins()),
            weights=weights,
            decisions=postprocessing,
            scoring=self.settings.scoring.with_overrides({"tuned_on": self.plan.splits.tuning}),
            config=self.plan.config.with_absolute_paths(),
        )
        pipeline = Pipeline.load_stages(self.work_directory / FINAL_JOB_NAME)
        pipeline.with_recipe(recipe, self.plan.corpus).save(directory / MODEL_DIRECTORY)
        add_pyfunc_flavor(directory / MODEL_DIRECTORY)

        predictions = self._apply_postprocessing(postprocessing, self.predictions)
        first_seed_predictions = _select_first_seed(predictions)
        first_seed_problems = [
            prediction.problem.model_copy(update={"seed": None})
            for prediction in first_seed_predictions
        ]
        write_problems(first_seed_problems, directory / _PROBLEMS_FILE)
        files = [MODEL_DIRECTORY, _PROBLEMS_FILE, _CHAINS_FILE]
        if len(self.plan.seeds) > 1:
            replicates = [prediction.problem for prediction in predictions]
            write_problems(replicates, directory / REPLICATES_FILE)
            files.append(REPLICATES_FILE)

        linked_documents = []
        for prediction in first_seed_predictions:
            chains = solve_problem(prediction.problem, weights, solver).chains
            linked_documents.append(prediction.document.with_chains(chains))
        write_documents(linked_documents, directory / _CHAINS_FILE)
        return recipe, files

    def analyze_errors(
        self, weights: Weights, postprocessing: PostprocessingConfig, solver: Solver
    ) -> ErrorAnalysis:
        splits = get_validation_splits(self.plan.splits.tuning)
        gold_by_id = {document.id: document for document in self.plan.corpus}
        predictions = _select_first_seed(self.predictions)
        is_validation = get_split_mask([prediction.problem for prediction in predictions], splits)
        predictions = self._apply_postprocessing(
            postprocessing, compress(predictions, is_validation)
        )
        match, types = self.settings.match, self.plan.scoring.types
        linked = []
        for prediction in predictions:
            gold = gold_by_id[prediction.document.id]
            linked.append(
                solve_and_align_prediction(prediction, gold, match, types, weights, solver)
            )
        return ErrorAnalysis(" and ".join(splits), ChainErrors(linked))

    def _filter_mentions(
        self, postprocessing: PostprocessingConfig, predictions: Iterable[DocumentPrediction]
    ) -> list[DocumentPrediction]:
        """Retain the candidates that reach the detector threshold, and attach gold chains."""
        if not self.plan.thresholds:
            return list(predictions)
        gold_by_id = {document.id: document for document in self.plan.corpus}
        return [
            add_gold_chains(
                postprocessing.filter_mentions(prediction),
                gold_by_id[prediction.document.id],
                self.plan.scoring,
            )
            for prediction in predictions
        ]

    def _apply_postprocessing(
        self, postprocessing: PostprocessingConfig, predictions: Iterable[DocumentPrediction]
    ) -> list[DocumentPrediction]:
        """Return the predictions that the pipeline makes with `postprocessing`."""
        filtered = self._filter_mentions(postprocessing, predictions)
        return list(map(postprocessing.calibrate_prediction, filtered))


def _select_first_seed(predictions: Iterable[DocumentPrediction]) -> list[DocumentPrediction]:
    first_by_id: dict[str, DocumentPrediction] = {}
    for prediction in predictions:
        first_by_id.setdefault(prediction.document.id, prediction)
    return list(first_by_id.values())


def _hash_models_and_mentions(plan: TrainingPlan, recorded: InputHashes | None) -> str:
    """Hash the inputs that the settings name only by path: the user's mentions and models."""
    mentions = [document.mentions or () for document in (plan.given_mentions or {}).values()]
    digest = hashlib.sha256()
    for document_mentions in mentions:
        fields = [
            (mention.spans, mention.chain, mention.event_type, mention.realis)
            for mention in document_mentions
        ]
        digest.update(json.dumps(fields).encode())
    for model in plan.user_models:
        digest.update(model.weights)

    pretrained_weights = [model.weights for model in plan.pretrained_stages.values()]
    return restore_format_1_hash(
        digest.hexdigest(), recorded, mentions, dict(plan.config.dump()), pretrained_weights
    )
