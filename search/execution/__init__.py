"""Execution of a search: time budgets, worker setup, distributed encoding and Ray Tune trials."""
