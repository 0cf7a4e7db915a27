"""MLflow tracking of a search."""
