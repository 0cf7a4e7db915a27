"""Result tables, formatted as plain text, Markdown or LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from newstune.core.characters import collapse_whitespace

_LATEX_ESCAPES = str.maketrans(
    {
        **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        "[": "{[}",
        "]": "{]}",
    }
)
_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\|<>*`&]|\](?=\()")


def format_mean_std(mean: float, std: float | None) -> str:
    """Format `mean ± std`, or only the mean if `std` is None."""
    if std is None:
        return f"{mean:.1f}"
    return f"{mean:.1f} ± {std:.1f}"


@dataclass(frozen=True)
class Table:
    """A table of results. `str(table)` formats it for a terminal.

    Attributes:
        title: The heading or caption.
        columns: The column names.
        rows: The values of each row. None is shown as an empty cell.
        note: The text below the table.
        digits: The number of decimal places of floats.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    digits: int = 2

    def format_cells(self) -> list[list[str]]:
        """Return the header and the rows as text."""
        return [list(map(self._format_cell, row)) for row in [self.columns, *self.rows]]

    def _format_cell(self, value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            return f"{value:.{self.digits}f}"
        return collapse_whitespace(str(value))

    def detect_numeric_columns(self) -> list[bool]:
        """Return, for each column, whether its values are numeric: they contain no letters."""
        numeric = []
        for _header, *values in zip(*self.format_cells(), strict=True):
            numeric.append(not re.search("[A-Za-z]", "".join(values)))
        return numeric

    def __str__(self) -> str:
        header, *rows = self.format_cells()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        rule = ["-" * width for width in widths]
        numeric = self.detect_numeric_columns()
        lines = [_format_text_row(row, widths, numeric) for row in [header, rule, *rows]]
        return _join_nonempty("\n", [self.title, *lines, self.note])

    def markdown(self) -> str:
        """Return the table as Markdown, with the title as a heading."""
        header, *rows = self.format_cells()
        rule = ["---:" if is_numeric else "---" for is_numeric in self.detect_numeric_columns()]
        body = "\n".join(_format_markdown_row(row) for row in [header, rule, *rows])
        heading = f"## {escape_markdown(self.title)}"
        return _join_nonempty("\n\n", [heading, body, escape_markdown(self.note)]) + "\n"

    def latex(self) -> str:
        """Return the table as a LaTeX `table` environment, which needs the booktabs package."""
        header, *rows = map(_format_latex_row, self.format_cells())
        alignment = "".join(
            "r" if is_numeric else "l" for is_numeric in self.detect_numeric_columns()
        )
        caption = _join_nonempty(". ", [self.title, self.note]).translate(_LATEX_ESCAPES)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{caption}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def _join_nonempty(separator: str, parts: Sequence[str]) -> str:
    return separator.join(part for part in parts if part)


def _format_text_row(row: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    cells = []
    for cell, width, is_numeric in zip(row, widths, numeric, strict=True):
        cells.append(cell.rjust(width) if is_numeric else cell.ljust(width))
    return "  ".join(cells).rstrip()


def escape_markdown(text: str) -> str:
    """Escape the characters of `text` that Markdown would interpret."""
    return _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


def _format_markdown_row(row: Sequence[str]) -> str:
    return f"| {' | '.join(map(escape_markdown, row))} |"


def _format_latex_row(row: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
