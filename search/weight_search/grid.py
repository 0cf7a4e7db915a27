"""The `grid` method: a low-effort first pass over all points, then optimality proofs, best first.

Which points are proven depends on the scores of all folds, which would leak into cross-validation.
So unless every point is proven in the end, the plateau and each fold's selection come from the
first pass, in which all points get the same solver effort.
"""

import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from newstune.cluster.tasks import TaskPool
from newstune.core.array_types import Bools, Floats
from newstune.core.progress import Progress
from newstune.ilp.baselines import cluster_greedily
from newstune.ilp.parametric_grid import PENDING, PROVEN
from newstune.ilp.solver import SolverStats
from newstune.ilp.solver_config import PROOF_TIMEOUT_SECONDS
from newstune.pipeline.coreference_counts import build_gold_chains
from newstune.search.weight_search.context import CrossValidationData, WeightSearchContext
from newstune.search.weight_search.grid_blocks import (
    BlockResult,
    GridBlock,
    ProofTask,
    get_region_shape,
    prove_points,
    solve_first_pass,
    split_region,
)
from newstune.search.weight_search.score_grid import ScoreGrid
from newstune.search.weight_search.selection import (
    EvaluatedPoints,
    WeightSelection,
    assign_folds,
    build_selection,
    list_held_out_folds,
)


class GridSearch:
    """Evaluates every grid point. Each block is checkpointed, so resuming repeats no work."""

    def __init__(self, context: WeightSearchContext, data: CrossValidationData) -> None:
        self._context = context
        self._data = data
        self._settings = context.settings
        self._scheduler = context.scheduler
        self._score_grid = ScoreGrid(context.settings, data.overall.tuning_metric, data.folds)
        self._full_region = tuple(slice(0, length) for length in self._score_grid.shape)
        self._unproven_counts = np.zeros(self._score_grid.shape, np.int64)
        # The blocks that the first pass did not fully prove, and the statistics of all other work.
        self._unproven_blocks: dict[GridBlock, BlockResult] = {}
        self._other_stats: list[SolverStats] = []

    def select_weights(self) -> WeightSelection:
        """Run or resume the search, and return the best point overall and without each fold."""
        start_time = time.monotonic()
        is_complete = self._accumulate_counts(self._run_first_pass())
        first_pass_seconds = time.monotonic() - start_time
        refitted_points = self._select_for_refitted_folds() if is_complete else {}
        is_complete &= len(refitted_points) == len(self._data.refitted_problems)
        best_point, *fold_points = self._select_points(refitted_points)

        if self._unproven_blocks:
            self._prove_grid(best_point, first_pass_seconds)
            if not self._unproven_counts.any():
                best_point, *fold_points = self._select_points(refitted_points)

        open_count = sum(
            int((result.solution.status == PENDING).sum())
            for result in self._unproven_blocks.values()
        )
        return build_selection(
            self._get_evaluated_points(best_point),
            fold_points if is_complete else None,
            self._list_stats(),
            open_count,
            self._scheduler.budget,
        )

    def _list_stats(self) -> list[SolverStats]:
        return [*self._other_stats, *(result.stats for result in self._unproven_blocks.values())]

    def _get_checkpoint_path(self, block: GridBlock) -> Path:
        return self._context.checkpoint_directory / block.file_name

    def _has_checkpoint(self, block: GridBlock) -> bool:
        return zipfile.is_zipfile(self._get_checkpoint_path(block))

    def _run_first_pass(self) -> list[list[GridBlock]]:
        """Solve the blocks that have no checkpoint, and return each document's blocks.

        Short documents are solved first, which makes the best use of a small budget.
        """
        blocks_by_document = []
        pool = TaskPool(solve_first_pass, self._settings, self._context.resources)
        for document_index, problem in enumerate(self._data.overall.problems):
            regions = split_region(self._full_region, len(problem))
            blocks_by_document.append(
                [GridBlock(document_index, problem, region) for region in regions]
            )
        blocks = [block for document_blocks in blocks_by_document for block in document_blocks]
        missing_blocks = [block for block in blocks if not self._has_checkpoint(block)]
        pool.pending.extend(sorted(missing_blocks, key=lambda block: len(block.problem)))

        remaining_cost = sum(block.cost for block in missing_blocks)

        def get_remaining_work() -> tuple[float, str]:
            remaining_count = len(pool.pending) + len(pool.submitted)
            return remaining_cost, f"{remaining_count:,} of {len(blocks):,} blocks remaining"

        label = f"First pass over {len(self._score_grid.points):,} points"
        with Progress(label, remaining_cost) as progress:
            results = self._scheduler.run_within_budget(pool, progress, get_remaining_work)
            for block, result in results:
                result.save(self._get_checkpoint_path(block))
                self._scheduler.record_time(block.problem, result.seconds)
                remaining_cost -= block.cost
        return blocks_by_document

    def _accumulate_counts(self, blocks_by_document: list[list[GridBlock]]) -> bool:
        """Fill the score grid from the first pass, and return whether that pass is complete.

        A document with a missing block gets its greedy clustering at all points, favouring none.
        """
        is_complete = True
        for document_index, blocks in enumerate(blocks_by_document):
            if all(map(self._has_checkpoint, blocks)):
                for block in blocks:
                    self._add_first_pass_counts(block)
            else:
                self._add_greedy_counts(document_index)
                is_complete = False
        return is_complete

    def _add_first_pass_counts(self, block: GridBlock) -> None:
        result = BlockResult.load(self._get_checkpoint_path(block))
        counts = result.get_counts(result.first_pass_choice)
        self._score_grid.add_counts(block.document_index, block.region, counts)
        is_unproven = result.solution.status != PROVEN
        is_changed = result.solution.clustering_indices != result.first_pass_choice
        if is_unproven.any() or is_changed.any():
            block_shape = get_region_shape(block.region)
            self._unproven_counts[block.region] += is_unproven.reshape(block_shape)
            self._unproven_blocks[block] = result
        else:
            self._other_stats.append(result.stats)

    def _add_greedy_counts(self, document_index: int) -> None:
        problem = self._data.overall.problems[document_index]
        counts = build_gold_chains(problem).compute_counts(cluster_greedily(problem))
        self._score_grid.add_counts(document_index, self._full_region, counts[None])
        self._unproven_counts += 1
        self._other_stats.append(SolverStats({"unproven": self._unproven_counts.size}))

    def _select_for_refitted_folds(self) -> dict[int, Floats]:
        """Run a separate first pass for each fold with its own postprocessing, within budget."""
        points_by_fold = {}
        for fold in self._data.refitted_problems:
            directory = self._context.checkpoint_directory / f"without-{fold}"
            tuning_data = self._data.exclude_fold(fold)
            folds = assign_folds(tuning_data.problems, self._settings.folds)
            search = GridSearch(
                replace(self._context, checkpoint_directory=directory),
                CrossValidationData(tuning_data, folds),
            )
            is_complete = search._accumulate_counts(search._run_first_pass())
            self._other_stats += search._list_stats()
            if not is_complete:
                break
            points_by_fold[fold] = search._select_point(excluded_fold=None)
        return points_by_fold

    def _select_point(self, excluded_fold: int | None) -> Floats:
        return self._score_grid.select_point(self._score_grid.get_scores(excluded_fold))

    def _select_points(self, refitted_points: dict[int, Floats]) -> list[Floats]:
        """Return the point selected on all documents, then those selected without each fold."""
        folds = list_held_out_folds(self._data.folds)
        fold_points = [
            refitted_points[fold] if fold in refitted_points else self._select_point(fold)
            for fold in folds
        ]
        return [self._select_point(excluded_fold=None), *fold_points]

    def _get_evaluated_points(self, plateau_point: Floats) -> EvaluatedPoints:
        scores = self._score_grid.get_scores(excluded_fold=None)
        point = plateau_point
        if self._settings.choose == "top":
            point = self._score_grid.select_point(scores)
        link_thresholds = np.full(len(scores), 0.5)
        return EvaluatedPoints(
            point, self._score_grid.points, scores, self._unproven_counts.ravel(), link_thresholds
        )

    def _prove_grid(self, plateau_point: Floats, first_pass_seconds: float) -> None:
        """Prove the top points, then all others, and then the points that have become the top."""
        for block, result in self._unproven_blocks.items():  # an earlier run may have added proofs
            count_delta = result.get_best_counts() - result.get_counts(result.first_pass_choice)
            self._score_grid.add_counts(block.document_index, block.region, count_delta)
        self._prove_top_points(plateau_point)
        default_seconds = max(first_pass_seconds, PROOF_TIMEOUT_SECONDS)
        deadline = self._scheduler.get_proof_deadline(default_seconds)
        all_points = np.ones(self._score_grid.shape, bool)
        self._prove_points(all_points, "Proving the other points", deadline)
        self._prove_top_points(plateau_point)

    def _prove_top_points(self, plateau_point: Floats) -> None:
        """Prove the top points in a loop, since a proof can lower a score and change the top."""
        deadline = self._scheduler.get_proof_deadline()
        made_progress = True
        while made_progress:
            point_mask = np.zeros(self._score_grid.shape, bool)
            evaluated = self._get_evaluated_points(plateau_point)
            point_mask.flat[evaluated.get_top_indices(self._settings.objective)] = True
            made_progress = self._prove_points(point_mask, "Proving the best points", deadline)

    def _prove_points(self, point_mask: Bools, label: str, deadline: float) -> bool:
        """Prove the open points of `point_mask`, and return whether any task finished."""
        pool = TaskPool(prove_points, self._settings, self._context.resources)
        open_counts: dict[GridBlock, int] = {}

        def enqueue_block(block: GridBlock) -> None:
            previous_result = self._unproven_blocks[block]
            block_mask = point_mask[block.region].ravel()
            open_counts[block] = int(
                (block_mask & (previous_result.solution.status == PENDING)).sum()
            )
            if open_counts[block]:
                seconds = self._scheduler.get_slice_seconds()
                pool.pending.append(ProofTask(block, previous_result, block_mask, seconds))

        def get_remaining_work() -> tuple[float, str]:
            remaining_count = sum(open_counts.values())
            return remaining_count, f"{remaining_count:,} clusterings to prove"

        for block in self._unproven_blocks:
            enqueue_block(block)
        made_progress = False
        with Progress(label, sum(open_counts.values())) as progress:
            results = self._scheduler.run_within_budget(
                pool, progress, get_remaining_work, deadline
            )
            for task, result in results:
                self._update_block(task.block, result)
                enqueue_block(task.block)
                made_progress = True
        return made_progress

    def _update_block(self, block: GridBlock, new_result: BlockResult) -> None:
        old_result = self._unproven_blocks[block]
        new_result.save(self._get_checkpoint_path(block))
        self._unproven_blocks[block] = new_result
        self._scheduler.record_time(block.problem, new_result.seconds - old_result.seconds)
        count_delta = new_result.get_best_counts() - old_result.get_best_counts()
        self._score_grid.add_counts(block.document_index, block.region, count_delta)
        newly_proven = (new_result.solution.status == PROVEN) & (
            old_result.solution.status != PROVEN
        )
        self._unproven_counts[block.region] -= newly_proven.reshape(get_region_shape(block.region))
