"""Providers of encodings: the disk cache and in-memory encoders. Both return a list per encoder."""

from collections import Counter
from collections.abc import Callable, Sequence

from newstune.core.document import Document
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderSpec
from newstune.models.encoder.encoding import Encoding
from newstune.models.encoder.frozen import Encoder

EncodingsByEncoder = dict[EncoderSpec, list[Encoding]]
EncodingProvider = Callable[[Sequence[EncoderSpec], Sequence[Document]], EncodingsByEncoder]


def load_cached_encodings(
    encoders: Sequence[EncoderSpec], documents: Sequence[Document]
) -> EncodingsByEncoder:
    """Return encodings through the disk cache. Use it for a corpus that is read repeatedly."""
    full_first = sorted(set(encoders), key=lambda encoder: encoder.compact is not None)
    return {encoder: EncoderCache(*encoder).load(documents) for encoder in full_first}


class InMemoryEncoders:
    """Encodes new articles without the disk cache, which would keep megabytes per article."""

    def __init__(self) -> None:
        self._encoders: dict[EncoderSpec, Encoder] = {}

    def __call__(
        self, encoders: Sequence[EncoderSpec], documents: Sequence[Document]
    ) -> EncodingsByEncoder:
        """Run each encoder once, even if several models need different subsets of its output."""
        distinct_encoders = list(dict.fromkeys(encoders))
        use_counts = Counter(encoder.config for encoder in distinct_encoders)
        full_encodings = {}
        for config, count in use_counts.items():
            if count > 1:
                full_encoder = self._get_encoder(EncoderSpec(config))
                full_encodings[config] = full_encoder.encode_all(documents)

        encodings = {}
        for encoder in distinct_encoders:
            config, compact = encoder
            if config not in full_encodings:
                encodings[encoder] = self._get_encoder(encoder).encode_all(documents)
            elif compact:
                encodings[encoder] = [
                    encoding.to_compact(compact) for encoding in full_encodings[config]
                ]
            else:
                encodings[encoder] = full_encodings[config]
        return encodings

    def _get_encoder(self, encoder: EncoderSpec) -> Encoder:
        if encoder not in self._encoders:
            self._encoders[encoder] = Encoder(encoder.config.pin_revision(), encoder.compact)
        return self._encoders[encoder]
