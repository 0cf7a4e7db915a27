"""The Jinja environment of every HTML page that newstune writes."""

from pathlib import Path

import jinja2

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def load_template(relative_path: str) -> jinja2.Template:
    """Load a template that escapes its values, and raises an error for an undefined name.

    Args:
        relative_path: The template's path in the `newstune` package, such as
            `inspection/page.html`.
    """
    return _ENVIRONMENT.get_template(relative_path)
