"""The driver's part in training: running an encoder when a replicate first needs its output."""

from newstune.cluster.resources import TaskResources
from newstune.models.encoder.cache import EncoderCache
from newstune.models.encoder.config import EncoderSpec
from newstune.search.execution.distributed_encoding import encode_on_cluster, log_encoding_cost
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.replicates import ReplicateSpec


class EncodingPreparer:
    """Fills the driver's cache with the encodings that replicates train on."""

    def __init__(self, setup: TrainingSetup) -> None:
        self._setup = setup
        self._cached_encoders: set[EncoderSpec] = set()

    def log_encoding_cost(self, resources: TaskResources) -> None:
        """Log the estimated time and disk space of each uncached encoder of the search space."""
        setup = self._setup
        encoders = [
            encoder._replace(config=setup.pin_encoder(encoder.config))
            for encoder in setup.settings.get_encoders(has_gpus=bool(resources.gpus))
        ]
        log_encoding_cost([*setup.documents, *setup.test_documents], encoders, resources)

    def requires_full_gpu(self, spec: ReplicateSpec) -> bool:
        """Return whether `spec` fine-tunes an encoder and the `gpus` setting is unset."""
        if self._setup.settings.gpus is not None:
            return False
        return any(encoder.config.trained_layers for encoder in self._get_encoders(spec))

    def is_data_ready(self, spec: ReplicateSpec) -> bool:
        encoders = self._get_encoders(spec)
        for encoder in set(encoders) - self._cached_encoders:
            if not EncoderCache(*encoder).find_missing(self._setup.documents):
                self._cached_encoders.add(encoder)
        return self._cached_encoders.issuperset(encoders)

    def prepare_data(self, spec: ReplicateSpec, resources: TaskResources) -> None:
        """Encode the documents with the encoders of `spec`, unless they are cached."""
        if not self.is_data_ready(spec):
            encode_on_cluster(self._setup.documents, self._get_encoders(spec), resources)

    def _get_encoders(self, spec: ReplicateSpec) -> list[EncoderSpec]:
        return self._setup.build_config(spec.values).get_encoders()
