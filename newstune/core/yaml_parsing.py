"""A YAML 1.2 parser with limits on nesting depth and on the size after alias expansion."""

from typing import Any, Final

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from newstune.core.characters import collapse_whitespace
from newstune.core.errors import InputError

MAX_YAML_BYTES: Final = 2**20
MAX_DEPTH: Final = 50
MAX_VALUES: Final = 100_000

_DEPTH_LIMIT_MESSAGE = f"nested deeper than the limit of {MAX_DEPTH} levels"


class _LimitError(Exception):
    """A document exceeds a limit."""


class _LimitedConstructor(SafeConstructor):
    """Checks the limits before it constructs any value."""

    def construct_document(self, node: Node) -> Any:
        _check_expanded_size(node)
        return super().construct_document(node)

    def construct_text(self, node: ScalarNode) -> str:
        """Join surrogate pairs, which JSON writers escape separately, and reject half of one."""
        text: str = self.construct_yaml_str(node)
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise ValueError(f"{text!a:.60} has half of a surrogate pair") from None


_LimitedConstructor.add_constructor("tag:yaml.org,2002:str", _LimitedConstructor.construct_text)
# No setting is a date, but a label or a revision may look like one.
_LimitedConstructor.add_constructor(
    "tag:yaml.org,2002:timestamp", _LimitedConstructor.construct_text
)


def _check_expanded_size(root: Node) -> None:
    """Traverse the document as if every alias were a copy, and stop at the first limit."""
    value_count = 1
    character_count = 0
    pending = [(root, 1)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise _LimitError(
                f"{_DEPTH_LIMIT_MESSAGE}. Does an alias refer to a value that contains it?"
            )
        if isinstance(node, ScalarNode):
            character_count += len(node.value)
        else:
            children = node.value
            if isinstance(node, MappingNode):
                children = [child for pair in children for child in pair]
            value_count += len(children)
            pending += [(child, depth + 1) for child in children]
        if value_count > MAX_VALUES or character_count > MAX_YAML_BYTES:
            raise _LimitError(
                f"larger than the limit of {MAX_VALUES:,} values or {MAX_YAML_BYTES:,} "
                "characters, counting each alias as a copy"
            )


def parse_yaml(text: str, location: object) -> object:
    """Parse one YAML document, or raise an InputError that names `location`."""
    yaml = YAML(typ="safe", pure=True)  # the optional C parser has no depth limit
    yaml.Constructor = _LimitedConstructor
    yaml.max_depth = MAX_DEPTH
    try:
        return yaml.load(text)
    except MaxDepthExceededError:
        raise InputError(f"{location}: {_DEPTH_LIMIT_MESSAGE}") from None
    except _LimitError as error:
        raise InputError(f"{location}: {error}") from None
    # ruamel.yaml raises built-in errors for a wrong tag, directive or key type.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        cause = collapse_whitespace(str(error).replace('in "<unicode string>",', "at"))
        raise InputError(f"{location}: not valid YAML: {cause}") from None
