"""Instructions for converting an encoder with pickled weights, which newstune never loads."""

import shlex
import sys
from pathlib import Path

from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.revisions import find_cached_file

_PICKLE_FILES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_CONVERSION_PROGRAM = (
    "import sys, transformers as t; _, name, revision, output = sys.argv; "
    "[c.from_pretrained(name, revision=revision, trust_remote_code=False).save_pretrained(output) "
    "for c in (t.AutoModel, t.AutoTokenizer)]"
)


def has_pickled_weights(config: EncoderConfig) -> bool:
    """Return whether the encoder's directory, cached files or Hub repository have a pickle."""
    from huggingface_hub import file_exists

    if Path(config.name).is_dir():
        return any(Path(config.name, filename).is_file() for filename in _PICKLE_FILES)
    try:
        return any(
            find_cached_file(config.name, filename, config.revision)
            or file_exists(config.name, filename, revision=config.revision)
            for filename in _PICKLE_FILES
        )
    except Exception:  # huggingface_hub also raises its HTTP library's exceptions
        return False


def describe_conversion(config: EncoderConfig) -> str:
    """Return a message whose last line is a shell command that converts the encoder."""
    output_directory = Path(f"{Path(config.name).name}-safetensors").resolve()
    arguments = [config.name, config.hub_revision or "main", str(output_directory)]
    command = shlex.join([sys.executable, "-c", _CONVERSION_PROGRAM, *arguments])
    return (
        "its weights are only in pytorch_model.bin, a pickle, and newstune loads only safetensors. "
        f"If you trust its source, run this, then use {output_directory} as the encoder's name, "
        "with no revision:\n"
        # Without the variable, transformers also opens a pull request on the Hub.
        f"DISABLE_SAFETENSORS_CONVERSION=1 {command}"
    )
