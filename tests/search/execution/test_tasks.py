"""The task loop, its worker context, and the resumption of tasks, on real Ray."""

import time

import pytest

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import TaskPool, run_missing_tasks, run_tasks
from newstune.cluster.worker_context import get_worker_context
from newstune.core.file_io import get_cache_directory

pytestmark = pytest.mark.usefixtures("ray_running")


def test_task_runs_in_worker_context_of_driver():
    [(_, context)] = run_tasks(lambda *_: get_worker_context(), None, [0], TaskResources())
    assert (context.thread_count, context.driver_cache.directory) == (
        1,
        get_cache_directory().resolve(),
    )


def test_stopped_pool_collects_running_task_and_starts_no_other():
    pool = TaskPool(lambda _, seconds: time.sleep(seconds), None, TaskResources(), in_order=True)
    pool.pending.extend([1.2, 0])  # the first outlasts one poll
    results = pool.run(should_stop=lambda: len(pool.pending) < 2, grace_seconds=120)
    assert (list(results), list(pool.pending)) == ([(1.2, None)], [0])


def test_run_missing_tasks_skips_items_with_results():
    results = {2: "saved earlier"}
    prepared_items = []
    run_missing_tasks(
        pow,
        10,
        [1, 2, 3],
        TaskResources(),
        label="Testing",
        has_result=results.__contains__,
        save_result=results.__setitem__,
        prepare_item=prepared_items.append,
    )
    assert (results, prepared_items) == ({1: 10, 2: "saved earlier", 3: 1000}, [1, 3])
