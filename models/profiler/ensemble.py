"""A classifier that averages profilers with different configs."""

from collections.abc import Sequence

from torch import nn

from newstune.models.profiler.classifier import (
    ProfilerMetadata,
    ProfilerOutput,
    SentenceClassifier,
    average_outputs,
)
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example


def get_encoder_indices(ensemble: ProfilerConfig, member: ProfilerConfig) -> tuple[int, ...]:
    """Return the indices of the member's encoders in `ensemble.get_encoders()`."""
    return tuple(map(ensemble.get_encoders().index, member.get_encoders()))


class EnsembleClassifier(SentenceClassifier):
    """The weighted mean of `classifiers`, which are in the order of `config.ensemble`."""

    def __init__(self, config: ProfilerConfig, classifiers: Sequence[SentenceClassifier]) -> None:
        super().__init__()
        self.classifiers = nn.ModuleList(classifiers)
        self._weights = [member.weight for member in config.ensemble]
        self._encoder_indices = [
            get_encoder_indices(config, member_config)
            for member_config in config.get_member_configs()
        ]

    @classmethod
    def build_untrained(
        cls, config: ProfilerConfig, metadata: ProfilerMetadata
    ) -> EnsembleClassifier:
        classifiers = []
        for member_config in config.get_member_configs():
            first, *extra = (
                metadata.shapes[index] for index in get_encoder_indices(config, member_config)
            )
            member_metadata = metadata.model_copy(
                update={"shape": first, "extra_shapes": tuple(extra)}
            )
            classifiers.append(
                member_config.variant_spec.build_classifier(member_config, member_metadata)
            )
        return cls(config, classifiers)

    def predict(self, batch: Sequence[Example]) -> ProfilerOutput:
        outputs = []
        for classifier, encoder_indices in zip(
            self.classifiers, self._encoder_indices, strict=True
        ):
            assert isinstance(classifier, SentenceClassifier)
            outputs.append(
                classifier.predict([example.select_encodings(encoder_indices) for example in batch])
            )
        return average_outputs(outputs, self._weights)
