"""The `Pipeline` class, which combines the models with the ILP, and its supporting modules."""
