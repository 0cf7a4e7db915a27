"""Searches over a model's hyperparameters: the driver, the objectives and the final evaluation."""
