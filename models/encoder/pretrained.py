"""Loading and validation of a pretrained `transformers` model and its tokenizer."""

from pathlib import Path
from typing import TYPE_CHECKING

import torch

from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.conversion import describe_conversion, has_pickled_weights
from newstune.models.encoder.revisions import EncoderError, find_cached_file, get_hub_cache

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_UNUSED_MODULES = {"pooler", "decoder"}
_VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "merges.txt",
    "spiece.model",
    "spm.model",
    "sentencepiece.bpe.model",
)


def load_pretrained(
    config: EncoderConfig, dtype: torch.dtype
) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    """Return the tokenizer and the model, without its decoder if it has one.

    Only safetensors weights are read, and no code from the model's repository is run.

    Raises:
        EncoderError: Loading fails, or the tokenizer or the weights are incomplete.
    """
    config.check_directory_exists()
    import transformers  # slow import, not needed when all encodings are cached

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load_options = {
        "revision": config.hub_revision,
        "cache_dir": get_hub_cache(config.name),
        "trust_remote_code": False,
        "local_files_only": _is_available_locally(config),
    }
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(config.name, **load_options)
        architecture = transformers.AutoConfig.from_pretrained(config.name, **load_options)
        # AutoModel would give an encoder-only T5 a decoder, with random weights.
        is_text_encoder = type(architecture) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
        model_class = (
            transformers.AutoModelForTextEncoding if is_text_encoder else transformers.AutoModel
        )
        model, loading_info = model_class.from_pretrained(
            config.name, use_safetensors=True, dtype=dtype, output_loading_info=True, **load_options
        )
    except Exception as error:  # exception types vary by architecture and HTTP client
        is_pickled = "model.safetensors" in str(error) and has_pickled_weights(config)
        cause = describe_conversion(config) if is_pickled else error
        raise EncoderError(f"encoder {config.name!r} cannot be loaded: {cause}") from None
    _check_files_complete(config.name, tokenizer, loading_info["missing_keys"])
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    _check_embeddings_cover_tokens(config.name, tokenizer, model)
    return tokenizer, model


def _is_available_locally(config: EncoderConfig) -> bool:
    """Return whether all files are local. By default transformers queries the Hub even then."""
    if Path(config.name).is_dir():
        return True

    def is_cached(filename: str) -> bool:
        return find_cached_file(config.name, filename, config.revision) is not None

    has_vocabulary = any(is_cached(filename) for filename in _VOCABULARY_FILES)
    return has_vocabulary and is_cached("model.safetensors")


def _check_files_complete(
    name: str, tokenizer: PreTrainedTokenizerBase, missing_weights: list[str]
) -> None:
    """Reject the empty vocabulary or random weights that transformers uses for missing files."""
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise EncoderError(f"encoder {name!r} has no tokenizer. Save one in the same directory.")
    required_keys = sorted(
        key for key in missing_weights if _UNUSED_MODULES.isdisjoint(key.split("."))
    )
    if required_keys:
        raise EncoderError(
            f"encoder {name!r} lacks {len(required_keys)} weights, such as {required_keys[0]}"
        )


def _check_embeddings_cover_tokens(
    name: str, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel
) -> None:
    """Reject a tokenizer that can produce an id for which the model has no embedding."""
    embedding_count = getattr(model.config, "vocab_size", None)
    if embedding_count is None or len(tokenizer) <= embedding_count:
        return
    # `Tokenizer` splits special tokens in a text, so one such as an added [PAD] never occurs.
    added_tokens = tokenizer.added_tokens_decoder
    unused_ids = {token_id for token_id, token in added_tokens.items() if token.special}
    unused_ids -= {tokenizer.unk_token_id, *tokenizer("")["input_ids"]}
    for token, token_id in sorted(tokenizer.get_vocab().items()):
        if token_id >= embedding_count and token_id not in unused_ids:
            raise EncoderError(
                f"encoder {name!r}: its tokenizer has {len(tokenizer)} tokens, but its model has "
                f"only {embedding_count} embeddings, and none for {token!r}. Save the tokenizer "
                "that the model was trained with, or save the model after "
                "`model.resize_token_embeddings(len(tokenizer))`."
            )


def get_max_input_length(tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel) -> int:
    """Return the maximum number of tokens in one model input."""
    limit: int = tokenizer.model_max_length
    position_count: int = getattr(model.config, "max_position_embeddings", None) or 0
    if position_count <= 0:  # relative positions, as in T5 and XLNet
        return limit
    embeddings = getattr(model, "embeddings", None)
    padding_index = getattr(embeddings, "padding_idx", None)
    if padding_index is not None:  # RoBERTa's positions start after it
        position_count -= padding_index + 1
    return min(limit, position_count)
