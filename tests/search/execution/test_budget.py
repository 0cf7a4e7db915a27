"""The time budget, on a clock that the test advances."""

from math import inf
from types import SimpleNamespace

import pytest

from newstune.search.execution import budget as budget_module
from newstune.search.execution.budget import TimeBudget


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000)
    monkeypatch.setattr(budget_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_budget_counts_time_of_earlier_runs(clock):
    budget = TimeBudget(60, used_seconds=50)
    clock.now += 4
    assert (budget.elapsed_seconds, budget.remaining_seconds, budget.is_expired) == (54, 6, False)
    clock.now += 7
    assert (budget.elapsed_seconds, budget.remaining_seconds, budget.is_expired) == (61, 0, True)


def test_budget_excludes_paused_time(clock):
    budget = TimeBudget(60)
    clock.now += 5
    with budget.pause():
        clock.now += 100
    assert (budget.elapsed_seconds, budget.is_expired) == (5, False)


def test_unlimited_budget_ends_only_when_expired_explicitly(clock):
    budget = TimeBudget(None)
    clock.now += 10**9
    assert (budget.remaining_seconds, budget.is_expired) == (inf, False)
    budget.expire()
    assert (budget.remaining_seconds, budget.is_expired) == (0, True)
