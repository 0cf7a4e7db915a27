"""The overview section of a report: the verdict, the key results and the commands for reuse."""

import shlex
from dataclasses import dataclass, field
from typing import Final

from newstune.core.tables import Table, escape_markdown
from newstune.metrics.verdicts import format_difference
from newstune.search.reports.lead_plot import Leads
from newstune.search.storage.summaries import SearchSummary

MAX_LISTED_SETTINGS: Final = 3


@dataclass(frozen=True)
class Overview:
    """The first section of a report, which is also the description of its MLflow run.

    Attributes:
        paragraphs: The text under each heading.
        commands: Shell commands that use the search's result.
        verdict: The one-sentence conclusion, which is shown first.
        conditions: The data and settings that the verdict was measured with.
        leads: Plotted below the verdict, on an axis with the label `lead_label`.
    """

    paragraphs: dict[str, str]
    commands: list[str]
    verdict: str = ""
    conditions: str = ""
    leads: Leads = field(default_factory=dict)
    lead_label: str = ""

    def to_markdown(self) -> str:
        paragraphs = [
            f"**{name}.** {escape_markdown(text)}" for name, text in self.paragraphs.items()
        ]
        code = "".join(f"    {line}\n" for line in "\n".join(self.commands).splitlines())
        opening = [escape_markdown(text) for text in (self.verdict, self.conditions) if text]
        if self.leads:
            opening.append(self._build_lead_table().markdown().rstrip())
        return "\n\n".join([*opening, *paragraphs, code])

    def _build_lead_table(self) -> Table:
        """Return the leads as a table, since an MLflow description cannot embed the plot."""
        rows = [
            [system, documents, format_difference(lead)]
            for documents, by_system in self.leads.items()
            for system, lead in by_system.items()
        ]
        title = self.lead_label[:1].upper() + self.lead_label[1:]
        return Table(title, ["over", "on", "lead [95%]"], rows, "See the plot in plots/leads.png.")


def format_command(*arguments: object) -> str:
    return shlex.join(["newstune", *map(str, arguments)])


def describe_test_use(summary: SearchSummary) -> str:
    if summary.times_tested == 1:
        return "The test split has been scored once, after the choice."
    return (
        f"The test split has been scored {summary.times_tested} times, since the search was "
        "extended. If an earlier test score motivated that, this one is biased upwards."
    )
