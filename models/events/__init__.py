"""Event models: triggers, singletons, and the relations of pairs of mentions."""
