"""The settings classes of the searches. Importing them loads neither torch, Ray nor MLflow."""
