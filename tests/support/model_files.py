"""Helpers for comparing saved models."""


def read_weights(model_directory):
    """Return the bytes of each weights file below `model_directory`, by relative path."""
    weights = {
        file.relative_to(model_directory): file.read_bytes()
        for file in model_directory.rglob("*.safetensors")
    }
    assert weights, f"no weights file in {model_directory}"
    return weights
