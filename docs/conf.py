"""Sphinx configuration of the manual. Build it with `make docs`.

The source directory is the repository root, so the same relative links work on GitHub and on the
site, and README.md is the home page.
"""

import shutil
import sys
from pathlib import Path

from pygments.lexers import TextLexer
from sphinx.application import Sphinx

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT_DIRECTORY / "docs/_extensions"))

# The sidebar. A page that is missing here fails the build.
PAGES_BY_SECTION = {
    "Getting started": ["tutorial", "faq"],
    "How-to guides": [
        "corpora",
        "searching",
        "research",
        "ensembles",
        "weights",
        "mentions",
        "subevents",
        "reuse",
        "gpus",
        "clusters",
        "plugins",
    ],
    "Explanations": ["methods", "model-selection", "weight-selection", "intervals", "figures"],
    "Reference": ["cli", "config", "api", "outputs", "formats", "limits", "glossary"],
    "Development": ["../CONTRIBUTING", "architecture", "../CHANGELOG"],
}

project = "newstune"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "mathml", "reference"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md"]
exclude_patterns = [
    path.name for path in ROOT_DIRECTORY.iterdir() if path.is_dir() and path.name != "docs"
]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
smartquotes = False  # they would turn the `--` of a flag into a dash

autodoc_member_order = "bysource"
maximum_signature_line_length = 88
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "newstune"
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False


def append_table_of_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """Append the sidebar's toctrees to the README, where GitHub would show them as code."""
    if page != root_doc:
        return
    for section, pages in PAGES_BY_SECTION.items():
        entries = "\n".join(f"docs/{name}".removeprefix("docs/../") for name in pages)
        source[0] += f"\n```{{toctree}}\n:caption: {section}\n:hidden:\n\n{entries}\n```\n"


def write_index_page(app: Sphinx, error: Exception | None) -> None:
    """Copy the home page to `index.html`, which web servers look for."""
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", append_table_of_contents)
    app.connect("build-finished", write_index_page)
