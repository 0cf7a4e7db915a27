"""The content types of news discourse (Choubey et al., ACL 2020)."""

import re
from typing import Final, Literal, get_args

ContentType = Literal["M1", "M2", "C1", "C2", "D1", "D2", "D3", "D4", "NA"]

CONTENT_TYPES: Final[tuple[ContentType, ...]] = get_args(ContentType)

HEADLINE: Final = "H"
"""The placeholder content type of a mention in the headline, which is never labelled."""

CONTENT_TYPE_DESCRIPTIONS: Final[dict[ContentType, str]] = {
    "M1": "main event",
    "M2": "consequence",
    "C1": "previous event",
    "C2": "current context",
    "D1": "historical event",
    "D2": "anecdotal event",
    "D3": "evaluation",
    "D4": "expectation",
    "NA": "not part of the story",
}

COARSE_CLASS_INDICES: Final[tuple[int, ...]] = tuple(
    "MCDN".index(code[0]) for code in CONTENT_TYPES
)
"""The index of each content type's coarse class: main, context, supportive or NA."""

_NEWSDISCOURSE_NAMES: dict[str, ContentType] = {
    "main": "M1",
    "main_consequence": "M2",
    "cause_specific": "C1",
    "cause_general": "C2",
    "distant_historical": "D1",
    "distant_anecdotal": "D2",
    "distant_evaluation": "D3",
    "distant_expectations_consequences": "D4",
}

CONTENT_TYPE_BY_NAME: Final[dict[str, ContentType]] = {
    **{code.lower(): code for code in CONTENT_TYPES},
    **{
        description.replace(" ", "_"): code
        for code, description in CONTENT_TYPE_DESCRIPTIONS.items()
    },
    **_NEWSDISCOURSE_NAMES,
    "n/a": "NA",
}


def to_snake_case(name: str) -> str:
    """Convert a name such as `Main event` or `main-event` to `main_event`."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def parse_content_type(name: str) -> ContentType | None:
    """Return the code for a code, description or NewsDiscourse name in any letter case, or None."""
    return CONTENT_TYPE_BY_NAME.get(to_snake_case(name))
