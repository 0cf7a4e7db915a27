"""The public Python functions. Each CLI command is a thin wrapper around one of them."""
