"""The registry of pair feature groups. Importing this module does not import torch.

A plugin adds a group with an entry point in the group `newstune.pair_features`:

    def same_initial(mentions, config):
        initials = numpy.array([trigger[0] for trigger in mentions.triggers])
        return (initials[:, None] == initials)[:, :, None]

    INITIAL = PairFeatures(same_initial)
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Final

from pydantic import JsonValue

from newstune.core.registry import Registry

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from torch import Tensor

    from newstune.models.events.config import PairConfig
    from newstune.models.events.mentions import Mentions
    from newstune.models.events.pairs import PairMetadata


@dataclass(frozen=True)
class _FeatureGroup:
    _: KW_ONLY
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    load_resources: Callable[[PairConfig], object] | None = None


@dataclass(frozen=True)
class PairFeatures(_FeatureGroup):
    """A group of features for each ordered pair of a document's mentions.

    A document's values are computed once, and reused for every config with the same values for the
    group's `options` and `config_keys`. They must not depend on the gold chains or subevents.

    Attributes:
        compute: Takes a `Mentions` and the `PairConfig`. Returns a tensor or array of finite
            numbers, [mention, mention, feature], with the same features for every document.
        config_keys: The other config keys that the values depend on, such as `reach`.
        options: The group's own settings, with their defaults. `compute` reads them from
            `config.options`, and a search varies them as `options.NAME`.
        load_resources: Called with the config before training. It raises an `InputError` if a
            required library or file is missing.
    """

    compute: Callable[[Mentions, PairConfig], Tensor | ArrayLike]
    _: KW_ONLY
    config_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class LearnedFeatures(_FeatureGroup):
    """A built-in feature group that is fitted on the training documents.

    Attributes:
        fit: Returns the state that the model's metadata stores under the group's name.
        compute: Takes the metadata, a document, and whether it is a training document.
    """

    fit: Callable[[Sequence[Mentions]], object]
    compute: Callable[[PairMetadata, Mentions, bool], Tensor]


_BUILT_IN_PACKAGE = "newstune.models.events.features"

PAIR_FEATURES: Final[Registry[PairFeatures | LearnedFeatures]] = Registry(
    "pair_features",
    PairFeatures,
    {
        "lexical": f"{_BUILT_IN_PACKAGE}.lexical:LEXICAL",
        "discourse": f"{_BUILT_IN_PACKAGE}.discourse:DISCOURSE",
        "vectors": f"{_BUILT_IN_PACKAGE}.vectors:VECTORS",
        "ontology": f"{_BUILT_IN_PACKAGE}.ontology:ONTOLOGY",
        "types": f"{_BUILT_IN_PACKAGE}.event_types:TYPES",
        "detection": f"{_BUILT_IN_PACKAGE}.detection:DETECTION",
        "attention": f"{_BUILT_IN_PACKAGE}.attention:ATTENTION",
        "syntactic": f"{_BUILT_IN_PACKAGE}.syntax:SYNTACTIC",
        "arguments": f"{_BUILT_IN_PACKAGE}.arguments:ARGUMENTS",
        "wordnet": f"{_BUILT_IN_PACKAGE}.wordnet:WORDNET",
        "verbocean": f"{_BUILT_IN_PACKAGE}.verbs:VERBOCEAN",
        "schemas": f"{_BUILT_IN_PACKAGE}.verbs:SCHEMAS",
    },
)
