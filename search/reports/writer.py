"""The writer of a search's report: a self-contained HTML page, and Markdown and LaTeX tables."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.text import Text

from newstune.core.file_io import atomic_write, write_text
from newstune.core.tables import Table
from newstune.core.templates import load_template
from newstune.inspection.error_report import ErrorAnalysis
from newstune.search.reports.glossary import find_glossary_entries
from newstune.search.reports.lead_plot import plot_leads
from newstune.search.reports.overview import Overview

_TEMPLATE_PATH = "search/reports/page.html"
_DOTS_PER_INCH = 110
_LEAD_PLOT_NAME = "leads"


def write_report(
    directory: Path,
    title: str,
    tables: Sequence[Table],
    figures: Mapping[str, Figure],
    overview: Overview | None = None,
    errors: ErrorAnalysis | None = None,
    subreports: Sequence[str] = (),
) -> list[str]:
    """Write `report.html`, `tables.md`, `tables.tex` and `plots/` to `directory`.

    Args:
        figures: By file name, without the suffix.
        subreports: The subdirectories that have their own reports, which are linked.

    Returns:
        The names of the files and directories written.
    """
    if overview and overview.leads:
        figures = {_LEAD_PLOT_NAME: plot_leads(overview.leads, overview.lead_label), **figures}
    images = {}
    for name, figure in figures.items():
        path = directory / "plots" / f"{name}.png"
        _save_figure(figure, path)
        caption = name.replace("-", " ")
        images[caption] = base64.b64encode(path.read_bytes()).decode()
    report_text = "\n".join(
        [*map(str, tables), *(overview.paragraphs.values() if overview else ())]
    )
    page = load_template(_TEMPLATE_PATH).render(
        title=title,
        overview=overview,
        subreports=subreports,
        tables=tables,
        lead_image=images.pop(_LEAD_PLOT_NAME, None),
        images=images,
        errors=errors.render_section() if errors else "",
        terms=find_glossary_entries(report_text),
    )
    write_text(directory / "report.html", page)
    write_text(directory / "tables.md", "\n".join(table.markdown() for table in tables))
    write_text(directory / "tables.tex", "\n".join(table.latex() for table in tables))
    return ["report.html", "tables.md", "tables.tex", "plots"]


def _save_figure(figure: Figure, path: Path) -> None:
    # Matplotlib parses `$...$` as math, but labels may contain user-defined names. Numeric tick
    # labels, which may be math, are unaffected: their text is only set at draw time.
    for text in figure.findobj(Text):
        if "$" in text.get_text():
            text.set_parse_math(False)
    with atomic_write(path) as temp_path:
        figure.savefig(temp_path, dpi=_DOTS_PER_INCH)
