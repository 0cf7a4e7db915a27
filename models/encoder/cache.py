"""The disk cache of encodings: computed once per text and encoder, then memory-mapped."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path

import safetensors.torch
import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from newstune.core.document import Document
from newstune.core.file_io import atomic_write, get_cache_directory
from newstune.core.progress import Progress
from newstune.models.encoder.config import CompactCacheSpec, EncoderConfig
from newstune.models.encoder.encoding import Encoding, PartialEncoding, get_segment_texts
from newstune.models.encoder.frozen import Encoder
from newstune.models.nn.device import get_default_device

_MAX_BATCH_CHARACTERS = 100_000  # per encoding batch
_MAX_BATCH_DOCUMENTS = 32
_OPTIONAL_KEYS = ("headline", "trained_layers")  # omitted if unset, to keep old cache keys
_LOCK_PREFIX_LENGTH = 2  # files with the same name prefix share a lock, to limit lock files


def load_encoder(config: EncoderConfig, compact: CompactCacheSpec | None = None) -> Encoder:
    """Load an encoder on the default device. The most recently loaded one is cached."""
    return _load_encoder(config, compact, get_default_device())


@lru_cache(maxsize=1)
def _load_encoder(
    config: EncoderConfig, compact: CompactCacheSpec | None, device: torch.device
) -> Encoder:
    """Load an encoder. `device` is unused, except as part of the cache key."""
    return Encoder(config, compact)


def _hash_json(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


class EncoderCache:
    """The cached encodings of one encoder, with one file per document.

    Any number of processes may fill and read a cache concurrently.

    Args:
        config: The encoder. Its revision is pinned.
        compact: The subset of the output to store, or None for the full output.
    """

    def __init__(self, config: EncoderConfig, compact: CompactCacheSpec | None = None) -> None:
        self.config = config.pin_revision()
        self.compact = compact
        settings = self.config.dump()
        for key in _OPTIONAL_KEYS:
            if not settings[key]:
                del settings[key]
        self._key = _hash_json(settings)
        if compact:
            self._key += f"-layer-{compact.token_layer or 'mean'}"
            self._key += "" if compact.has_means else "-only"

    @property
    def directory(self) -> Path:
        return get_cache_directory() / "encodings" / self._key

    def get_path(self, document: Document) -> Path:
        return self.directory / f"{_hash_json(get_segment_texts(document))}.safetensors"

    def find_missing(self, documents: Iterable[Document]) -> list[Document]:
        """Return the documents whose cache file is missing or truncated."""
        return [
            document for document in documents if not _is_complete_file(self.get_path(document))
        ]

    def find_unencoded(self, documents: Iterable[Document]) -> list[Document]:
        """Return the missing documents that cannot be derived from the full cache either."""
        missing = self.find_missing(documents)
        return EncoderCache(self.config).find_missing(missing) if self.compact else missing

    def fill(self, documents: Iterable[Document]) -> None:
        """Encode and store the documents that are not cached."""
        missing = {self.get_path(document): document for document in self.find_missing(documents)}
        if not missing:
            return
        self.directory.mkdir(parents=True, exist_ok=True)
        with Progress(f"Encoding with {self.config.name}", len(missing)) as progress:
            while missing:
                with ExitStack() as locks:
                    batch = self._claim_batch(missing, locks)
                    # Another process may have written some before the locks were acquired.
                    self._write_batch(self.find_missing(batch))
                progress.advance(len(batch))

    def _claim_batch(self, missing: dict[Path, Document], locks: ExitStack) -> list[Document]:
        """Lock a batch and remove it from `missing`. Block only on the first document's lock."""
        held_locks = set()
        batch: list[Document] = []
        character_count = 0
        for path in list(islice(missing, _MAX_BATCH_DOCUMENTS)):
            lock_path = self.directory / f"{path.stem[:_LOCK_PREFIX_LENGTH]}.lock"
            if lock_path not in held_locks:
                try:
                    locks.enter_context(FileLock(lock_path, blocking=not batch))
                except Timeout:
                    continue
                held_locks.add(lock_path)
            batch.append(missing.pop(path))
            character_count += len(batch[-1].text)
            if character_count >= _MAX_BATCH_CHARACTERS:
                break
        return batch

    def _write_batch(self, documents: list[Document]) -> None:
        unencoded = self.find_unencoded(documents)
        if unencoded:
            encodings = load_encoder(self.config, self.compact).encode_all(unencoded)
            for document, encoding in zip(unencoded, encodings, strict=True):
                self._save_encoding(document, encoding)
        if self.compact:
            full_cache = EncoderCache(self.config)
            for document in self.find_missing(documents):
                full_encoding = full_cache._read_encoding(document)
                self._save_encoding(document, full_encoding.to_compact(self.compact))

    def _save_encoding(self, document: Document, encoding: Encoding) -> None:
        tensors = {
            name: tensor.cpu().contiguous() for name, tensor in encoding.to_tensor_dict().items()
        }
        with atomic_write(self.get_path(document)) as temp_path:
            temp_path.write_bytes(safetensors.torch.save(tensors))

    def load(self, documents: Sequence[Document]) -> list[Encoding]:
        """Return the documents' encodings, computing those that are missing."""
        self.fill(documents)
        return list(map(self._read_encoding, documents))

    def _read_encoding(self, document: Document) -> Encoding:
        tensors = safetensors.torch.load_file(self.get_path(document))
        return PartialEncoding(**tensors) if self.config.trained_layers else Encoding(**tensors)


def _is_complete_file(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return True
    except FileNotFoundError, SafetensorError:
        return False
