"""Diagnostics about the data that was ignored or repaired while reading a corpus."""

from collections import Counter
from dataclasses import dataclass, field

from newstune.core.progress import log_notice

_MAX_LISTED_KINDS = 20


@dataclass
class _DiagnosticCounter:
    """The counts of one diagnostic by kind, and the location of its first occurrence."""

    first_location: str
    kind_counts: Counter[str] = field(default_factory=Counter)

    def format_breakdown(self) -> str:
        top_kinds = self.kind_counts.most_common(_MAX_LISTED_KINDS)
        entries = [f"{kind} {count:,}" for kind, count in top_kinds if kind]
        if len(self.kind_counts) > _MAX_LISTED_KINDS:
            entries.append("...")
        return f" ({', '.join(entries)})" if entries else ""


class ReadDiagnostics:
    """Collects diagnostics, aggregating repeated ones into one message with a count."""

    def __init__(self) -> None:
        self._messages: list[str] = []
        self._counters: dict[tuple[str, str], _DiagnosticCounter] = {}

    def add(self, line: str) -> None:
        """Add a message verbatim."""
        self._messages.append(line)

    def count(
        self, verb: str, description: str, location: str, kind: str = "", number: int = 1
    ) -> None:
        """Count occurrences for a message such as `Skipped 3 forum documents. First: LOCATION`.

        Args:
            verb: The text before the count.
            description: The text after the count.
            location: The file or line of the occurrence. The message shows the first one.
            kind: An optional category. The message lists the count of each.
            number: The number of occurrences. 0 records nothing.
        """
        if not number:
            return
        if (verb, description) not in self._counters:
            self._counters[verb, description] = _DiagnosticCounter(location)
        self._counters[verb, description].kind_counts[kind] += number

    def merge_from(self, other: ReadDiagnostics) -> None:
        """Add all diagnostics of `other`."""
        self._messages += other._messages
        for (verb, description), counter in other._counters.items():
            for kind, number in counter.kind_counts.items():
                self.count(verb, description, counter.first_location, kind, number)

    def format_messages(self) -> list[str]:
        """Return the verbatim messages, then one message for each counted diagnostic."""
        lines = list(self._messages)
        for (verb, description), counter in self._counters.items():
            total = counter.kind_counts.total()
            summary = f"{verb} {total:,} {description}{counter.format_breakdown()}"
            lines.append(f"{summary}. First: {counter.first_location}")
        return lines

    def log_messages(self) -> None:
        for line in self.format_messages():
            log_notice(line)
