"""The weights of the objective's terms: by name for users, and as a vector for the solvers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Final, Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.core.errors import format_suggestion
from newstune.core.registry import PluginRequirements
from newstune.ilp.terms import INTRA_TYPES, LINK_TERMS

Weight = Annotated[float, Field(ge=0, le=1e6)]

_BUILT_IN_WEIGHTS: Final = ("k_l", *LINK_TERMS.built_in)


class Weights(Config):
    """The weight of each term of the ILP's objective, from 0 to 1,000,000.

    Any additional key is the weight of a plugin's link term. Keys are case-insensitive.

    Attributes:
        k_m: The reward for a link between a headline mention and a mention in an M1 sentence.
        k_c: The reward for a link between a headline mention and one in an M2, C1 or C2 sentence.
        k_l: The penalty for a chain that starts in one content type and continues in another,
            except M1. It is one number, or a number for each of M2, C1, C2 and D1 to D4.
        k_s: The cost of a link that involves a predicted singleton.
        k_n: The reward for a link between two predicted non-singletons.
        k_p: The cost of a link between mentions predicted to be parent and child, or sisters.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Weight] = Field(init=False)

    k_m: Weight = 0.0
    k_c: Weight = 0.0
    k_l: Weight | dict[str, Weight] = 0.0
    k_s: Weight = 0.0
    k_n: Weight = 0.0
    k_p: Weight = 0.0

    @model_validator(mode="before")
    @classmethod
    def _normalize_names(cls, raw_value: object) -> object:
        if not isinstance(raw_value, Mapping):
            return raw_value
        return {resolve_weight_name(str(name)): value for name, value in raw_value.items()}

    @field_validator("k_l")
    @classmethod
    def _normalize_content_types(cls, k_l: float | dict[str, float]) -> float | dict[str, float]:
        if not isinstance(k_l, dict):
            return k_l
        for code in k_l:
            if code.upper() not in INTRA_TYPES:
                raise ValueError(f"{code!r} is not one of {', '.join(INTRA_TYPES)}")
        return {code.upper(): weight for code, weight in k_l.items()}

    @property
    def terms(self) -> TermLayout:
        """The built-in terms, and the plugin terms that have a weight in this config."""
        return TermLayout.from_weight_names(self.__pydantic_extra__)

    def to_vector(self) -> Floats:
        """Return the weights as a vector, in the order of `self.terms.names`."""
        return self.terms.to_vector(self)

    def zero_out_terms(self, names: Sequence[str]) -> Self:
        """Return a copy in which the weights in `names` are 0."""
        return self.with_overrides(dict.fromkeys(names, 0))


def resolve_weight_name(raw_name: str) -> str:
    """Return the canonical name of a weight, matching `raw_name` case-insensitively.

    Built-in names take precedence, so a plugin term named `K_M` or `k_l` is never used.

    Raises:
        ValueError: The name is unknown or ambiguous, or contains a dot.
    """
    if raw_name.lower() in _BUILT_IN_WEIGHTS:
        return raw_name.lower()

    plugin_names = LINK_TERMS.list_plugin_names()
    matches = [name for name in plugin_names if name.lower() == raw_name.lower()]
    if not matches:
        known_names = [*_BUILT_IN_WEIGHTS, *filter(_is_usable_plugin_name, plugin_names)]
        raise ValueError(
            f"unknown key: {raw_name!r} is not a weight: {format_suggestion(raw_name, known_names)}"
        )
    if not _is_usable_plugin_name(raw_name):
        raise ValueError(
            f"the link term {raw_name!r} cannot be used, since a dot separates the parts of a "
            "setting's key. Rename its entry point."
        )
    if raw_name in matches:
        return raw_name
    if len(matches) > 1:
        raise ValueError(
            f"{raw_name!r} could be {' or '.join(matches)}: give its exact letter case"
        )
    return matches[0]


def _is_usable_plugin_name(name: str) -> bool:
    return "." not in name and name.lower() not in _BUILT_IN_WEIGHTS


def _get_axis_weight_name(axis: str) -> str:
    """Return the name of the weight that `axis` varies, such as `k_l` for `K_L.D1`."""
    if axis.lower().startswith("k_l."):
        return "k_l"
    return resolve_weight_name(axis)


@dataclass(frozen=True)
class TermLayout:
    """The terms of one objective, which define the order of its weight vector.

    The link terms come first, then K_L for each content type. A plugin's term is included only if
    the user names its weight.
    """

    link_terms: tuple[str, ...] = tuple(LINK_TERMS.built_in)

    @classmethod
    def from_weight_names(cls, weight_names: Iterable[str]) -> Self:
        """Return the built-in terms plus those in `weight_names`, such as `k_lemma` or `k_l.D1`."""
        resolved_names = {_get_axis_weight_name(name) for name in weight_names}
        plugin_terms = sorted(resolved_names.difference(_BUILT_IN_WEIGHTS))
        return cls((*LINK_TERMS.built_in, *plugin_terms))

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each entry of a weight vector."""
        intra_type = tuple(f"k_l.{code}" for code in INTRA_TYPES)
        return self.link_terms + intra_type

    @property
    def plugin_terms(self) -> tuple[str, ...]:
        """The link terms that come from plugins."""
        return self.link_terms[len(LINK_TERMS.built_in) :]

    def get_required_plugins(self) -> PluginRequirements:
        """Return the package of each plugin term, to be recorded in stored files."""
        return LINK_TERMS.get_required_plugins(self.link_terms)

    def get_direction(self, axis: str) -> Floats:
        """Return the 0/1 vector of the weights that `axis` varies.

        Args:
            axis: A name such as `k_m`, `k_l`, `k_l.D1` or `k_l.M2+C1`.

        Raises:
            ValueError: `axis` does not name weights of these terms.
        """
        name = _get_axis_weight_name(axis)
        if name == "k_l":
            _, _, codes = axis.partition(".")
            content_types = codes.upper().split("+") if codes else INTRA_TYPES
            varied_names = [f"k_l.{code}" for code in content_types]
        else:
            varied_names = [name]
        if not set(varied_names) <= set(self.names):
            raise ValueError(
                f"{axis!r} is not a weight. Choose from {', '.join(self.link_terms)}, k_l, "
                f"or k_l with some of {', '.join(INTRA_TYPES)}, as in k_l.M2+C1"
            )
        return np.isin(self.names, varied_names).astype(float)

    def to_vector(self, weights: Weights) -> Floats:
        """Return `weights` as a vector in the order of `names`. Missing weights are 0."""
        values = weights.model_dump()
        link_weights = [values.get(name, 0) for name in self.link_terms]
        if isinstance(weights.k_l, dict):
            intra_type = [weights.k_l.get(code, 0) for code in INTRA_TYPES]
        else:
            intra_type = [weights.k_l] * len(INTRA_TYPES)
        return np.array(link_weights + intra_type, float)

    def to_weights(self, vector: Floats) -> Weights:
        """Invert `to_vector`. `k_l` is a single number if it is equal for all content types."""
        values = [round(value, 9) for value in vector.tolist()]
        link_weights = values[: len(self.link_terms)]
        intra_type = values[len(self.link_terms) :]

        values_by_name: dict[str, object] = dict(zip(self.link_terms, link_weights, strict=True))
        k_l_by_type = dict(zip(INTRA_TYPES, intra_type, strict=True))
        is_uniform = len(set(intra_type)) == 1
        values_by_name["k_l"] = intra_type[0] if is_uniform else k_l_by_type
        return Weights.model_validate(values_by_name)


BUILT_IN_TERMS: Final = TermLayout()

PAPER_WEIGHTS: Final = Weights(
    k_m=3,
    k_c=1,
    k_l={"M2": 0.5, "C1": 0.5, "C2": 1, "D1": 1, "D2": 1, "D3": 1, "D4": 1},
    k_s=2.5,
    k_n=0.5,
)
