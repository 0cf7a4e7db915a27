"""A race whose every step is stored in the search directory and in MLflow."""

from contextlib import suppress

from pydantic import TypeAdapter

from newstune.core.progress import log_notice
from newstune.search.execution.budget import TimeBudget
from newstune.search.execution.trainable import ReplicateOutput
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.race_logger import RaceLogger
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.stacks import StackedRace
from newstune.search.racing.state import RaceEvent
from newstune.search.session import SearchSession
from newstune.search.storage.filenames import (
    ERRORS_DIRECTORY,
    JOURNAL_FILE,
    TRIALS_FILE,
    get_replicate_traceback_file,
)
from newstune.search.storage.journal import Journal
from newstune.search.storage.trials_csv import TrialsCsvWriter
from newstune.search.tracking.tracebacks import save_traceback


class RaceRecorder:
    """Restores a race from its journal, and keeps the journal, `trials.csv` and MLflow current.

    Args:
        session: The open search.
        setup: The search's settings and data.
        has_gpus: Whether to search the parameters that require a GPU.

    Attributes:
        race: The race, which writes its events to the journal.
        budget: The search's time budget, including the time of earlier runs.
        checkpoints: The replicates' models and probabilities.
        logger: Logs the race's MLflow runs.
    """

    def __init__(self, session: SearchSession, setup: TrainingSetup, has_gpus: bool) -> None:
        settings = setup.settings
        self._session = session
        self._journal = Journal[RaceEvent](session.directory / JOURNAL_FILE, TypeAdapter(RaceEvent))
        self.checkpoints = CheckpointStore(session.directory)
        self.race = StackedRace(
            settings, setup.metric, self._write_event, setup.confirms_finalists, has_gpus
        )
        for event in self._journal.recover_records():
            self.race.apply_event(event)

        # A crash may have occurred after a replicate was journaled, but before it was logged.
        self._trials_file = TrialsCsvWriter(
            session.directory / TRIALS_FILE, self.race, setup.metric, settings.space
        )
        self._trials_file.rewrite()
        self.logger = RaceLogger(session, self.race, setup)
        self.logger.log_replicates(self.race.replicates)
        self.budget = TimeBudget(settings.budget, used_seconds=self.race.elapsed_seconds)

    def _write_event(self, event: RaceEvent) -> None:
        self._journal.append(event.model_copy(update={"elapsed": self.budget.elapsed_seconds}))

    def record_output(self, output: ReplicateOutput) -> None:
        """Store a replicate's files before its result, so a journaled replicate always has them.

        Raises:
            Exception: `output.fatal_error`, if it is set.
        """
        search_directory = self._session.directory
        replicate = output.replicate
        if output.fatal_error:
            with suppress(OSError):  # the error may be a full disk
                self._session.record_crash(output.traceback or str(output.fatal_error))
            raise output.fatal_error
        if output.traceback:
            traceback_file = get_replicate_traceback_file(replicate.number, replicate.seed)
            save_traceback(search_directory, traceback_file, output.traceback)
        self.checkpoints.save_output(output)

        self.race.record_result(replicate)
        self._trials_file.append_replicate(replicate)
        self.logger.log_replicates([replicate])
        if replicate.error:
            log_notice(
                f"Config {replicate.number} failed on seed {replicate.seed}: {replicate.error} "
                f"(traceback in {search_directory / ERRORS_DIRECTORY})"
            )
