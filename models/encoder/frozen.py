"""Inference with an encoder's frozen layers, from documents to token and segment vectors."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from newstune.core.document import Document
from newstune.models.encoder.backbone import Backbone, are_close
from newstune.models.encoder.config import CompactCacheSpec, EncoderConfig
from newstune.models.encoder.encoding import Encoding, PartialEncoding, get_segment_texts
from newstune.models.encoder.layer_slicing import disable_layers, find_layers, wrap_slicing_errors
from newstune.models.encoder.pooling import WindowInputs, WindowPooler, cast_and_clamp
from newstune.models.encoder.revisions import EncoderError
from newstune.models.encoder.tokenization import TokenizedDocument
from newstune.models.nn.device import get_compute_dtype, get_default_device, use_thread_count

_BatchOutput = tuple[WindowInputs, tuple[Tensor, ...]]


class Encoder:
    """A loaded encoder. It skips the layers that are trainable or whose output is unused.

    Args:
        config: The encoder config.
        compact: The subset of the output to return, or None for all. Compact encodings stay on the
            device. Full encodings are moved to the CPU, where features are computed.
    """

    def __init__(self, config: EncoderConfig, compact: CompactCacheSpec | None = None) -> None:
        self._config = config
        self._compact = compact
        self._backbone = self._load_backbone()
        self._layers = range(self._backbone.frozen_layer_count)
        if config.trained_layers and self._layers:
            self._disable_layers_above(self._layers[-1])
        elif compact and compact.token_layer and not compact.has_means:
            *_, layer = self._backbone.output_layers[::-1][: compact.token_layer]
            self._layers = range(layer, layer + 1)
            try:
                self._disable_layers_above(layer)
            except EncoderError:  # fall back to running all layers
                self._backbone = self._load_backbone()

    def _load_backbone(self) -> Backbone:
        return Backbone(self._config, get_compute_dtype(get_default_device()), is_trainable=False)

    @torch.no_grad()
    def _disable_layers_above(self, last_layer: int) -> None:
        backbone = self._backbone
        probe_ids = backbone.get_probe_ids()
        expected = backbone.run(probe_ids)[last_layer]
        with wrap_slicing_errors(self._config.name):
            disable_layers(find_layers(backbone), range(max(last_layer + 1, 2), backbone.depth + 1))
            if not are_close(backbone.run(probe_ids)[last_layer], expected):
                raise ValueError("disabling the upper layers changed the output")

    def encode(self, document: Document) -> Encoding:
        return self.encode_all([document])[0]

    @torch.inference_mode()
    def encode_all(self, documents: Sequence[Document]) -> list[Encoding]:
        """Encode `documents`. Each token has the other sentences of its window as context."""
        if not documents:
            return []
        texts = [get_segment_texts(document) for document in documents]
        tokenized = self._backbone.tokenizer.tokenize_documents(texts, self._config.headline)
        pooler = WindowPooler(self._backbone, tokenized, self._layers, torch.float16)
        top_states = self._pool_windows(pooler)

        means = cast_and_clamp(pooler.compute_means(), torch.float16)
        tokens = pooler.get_tokens()
        if self._compact is None:
            means = means.cpu()
            tokens = tokens.cpu()
        encodings = []
        for document, vectors in zip(
            tokenized, pooler.split_by_document(means, tokens), strict=True
        ):
            indices = map(torch.from_numpy, (document.lengths, document.offsets))
            encodings.append(Encoding(*vectors, *indices))
        if self._compact is not None:
            return [encoding.to_compact(self._compact) for encoding in encodings]
        if top_states is None:
            return encodings
        states_by_document = top_states.split([len(document.ids) for document in tokenized])
        return list(
            map(_build_partial_encoding, encodings, tokenized, states_by_document, strict=True)
        )

    def _pool_windows(self, pooler: WindowPooler) -> Tensor | None:
        """Run all windows. Return the input of the trainable layers, [position, width], if any."""
        if not self._layers:
            return torch.zeros(pooler.position_count, 0, dtype=torch.bfloat16)
        top_states = None
        if self._config.trained_layers:
            shape = (pooler.position_count + 1, self._backbone.width)
            top_states = torch.zeros(shape, dtype=torch.bfloat16, device=self._backbone.device)
        for inputs, states in self._iter_batch_outputs(pooler):
            pooler.add_batch(inputs, states)
            if top_states is not None:
                batch_top_states = states[self._layers[-1]].flatten(0, 1)
                top_states.index_copy_(0, inputs.positions, batch_top_states.bfloat16())
        return None if top_states is None else top_states[:-1]

    def _iter_batch_outputs(self, pooler: WindowPooler) -> Iterator[_BatchOutput]:
        """Run all batches. On a CPU they run concurrently, which beats intra-op parallelism."""
        all_inputs = list(map(pooler.build_inputs, pooler.make_batches()))
        thread_count = torch.get_num_threads()
        worker_count = min(thread_count, len(all_inputs))
        if worker_count < 2 or self._backbone.device.type != "cpu":
            yield from map(self._run_batch, all_inputs)
            return
        with (
            use_thread_count(thread_count // worker_count),
            ThreadPoolExecutor(worker_count) as executor,
        ):
            yield from executor.map(self._run_batch, all_inputs)

    @torch.inference_mode()
    def _run_batch(self, inputs: WindowInputs) -> _BatchOutput:
        return inputs, self._backbone.run(inputs.ids, inputs.mask)


def _build_partial_encoding(
    encoding: Encoding, tokenized: TokenizedDocument, states: Tensor
) -> Encoding:
    return PartialEncoding(
        **encoding.to_tensor_dict(),
        ids=torch.from_numpy(tokenized.ids),
        windows=torch.from_numpy(tokenized.windows),
        positions=torch.from_numpy(tokenized.positions),
        states=states,
    )
