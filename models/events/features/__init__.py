"""The built-in pair feature groups. Stored models depend on the feature order in each group."""
