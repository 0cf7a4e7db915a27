"""A decorator that adds a keyword parameter for each option of a search config class."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Optional

from newstune.core.errors import format_suggestion
from newstune.search.settings.base import SearchConfig
from newstune.search.settings.options import SearchOption, get_options

_ARGS_SECTION = re.compile(r"^Args:(\n .*)*", re.MULTILINE)


def _build_optional_type(option: SearchOption) -> object:
    return Optional[option.value_type]  # noqa: UP045 (the type is known only at run time)


def expand_options[**Arguments, Result](
    config_class: type[SearchConfig],
    annotate: Callable[[SearchOption], object] = _build_optional_type,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Return a decorator that expands `**options` in a function's signature and docstring.

    The decorated function raises `TypeError` for an unknown keyword. The options are added to the
    end of its docstring's `Args:` section.

    Args:
        config_class: The search config class that declares the options.
        annotate: Returns the type annotation of an option.
    """
    options = get_options(config_class)

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(function)
        parameters = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        added_options = {
            name: option for name, option in options.items() if name not in signature.parameters
        }
        for name, option in added_options.items():
            keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            parameters.append(keyword.replace(annotation=annotate(option)))
        parameter_names = [parameter.name for parameter in parameters]

        @wraps(function)
        def wrapper(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for name in keywords:
                if name not in parameter_names:
                    raise TypeError(
                        f"{function.__name__}() has no option {name!r}: "
                        f"{format_suggestion(name, parameter_names)}"
                    )
            return function(*arguments, **keywords)

        wrapper.__doc__ = _append_argument_docs(function.__doc__, added_options)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(wrapper)["__signature__"] = signature.replace(parameters=parameters)
        del wrapper.__wrapped__  # so that `inspect` reads the expanded signature
        return wrapper

    return decorate


def _append_argument_docs(docstring: str | None, options: dict[str, SearchOption]) -> str:
    text = inspect.cleandoc(docstring or "")
    if not _ARGS_SECTION.search(text):
        text += "\n\nArgs:"
    entries = "".join(f"\n    {name}: {option.help}" for name, option in options.items())
    return _ARGS_SECTION.sub(lambda section: section[0] + entries, text, count=1)
