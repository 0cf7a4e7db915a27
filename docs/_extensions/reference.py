"""A Sphinx extension that appends the generated reference to cli.md, config.md and api.md."""

import re

from api_reference import generate_api_reference
from config_reference import generate_config_reference
from sphinx.application import Sphinx

from newstune.cli import app as command_line_app


def generate_cli_reference() -> str:
    """Return a section for each command, with the text of its `--help`."""
    markdown = command_line_app.generate_docs()
    # The site has its own table of contents, so the program's heading and lists are dropped.
    return markdown[markdown.index("\n## newstune ") :]


GENERATORS = {
    "docs/cli": generate_cli_reference,
    "docs/config": generate_config_reference,
    "docs/api": generate_api_reference,
}


def append_reference(app: Sphinx, page: str, source: list[str]) -> None:
    if page in GENERATORS:
        source[0] += "\n" + GENERATORS[page]()


def convert_markdown_code(
    app: Sphinx, kind: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """Convert the Markdown code spans and blocks of a docstring to reStructuredText."""
    docstring = re.sub(r"`([^`]+)`", r"\\ ``\1``\\ ", "\n".join(lines))
    docstring = re.sub(r"^( *)\S.*:(?=\n\n\1    )", r"\g<0>:", docstring, flags=re.MULTILINE)
    lines[:] = docstring.split("\n")


def setup(app: Sphinx) -> None:
    app.connect("source-read", append_reference)
    app.connect("autodoc-process-docstring", convert_markdown_code, priority=100)  # before napoleon
