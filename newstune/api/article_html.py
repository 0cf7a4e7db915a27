"""Rendering of annotated articles as one self-contained HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from newstune.core.content_types import CONTENT_TYPE_DESCRIPTIONS, CONTENT_TYPES
from newstune.core.document import Document, Sentence, Span
from newstune.core.templates import load_template
from newstune.inspection.highlighting import MentionHighlighter

# The Okabe-Ito palette, which is distinguishable under colour blindness.
_BASE_COLOURS = (
    "#0072b2",
    "#56b4e9",
    "#009e73",
    "#f0e442",
    "#e69f00",
    "#cc79a7",
    "#d55e00",
    "#000",
)
_DEFAULT_COLOUR = "#b8bec6"
_GOLDEN_ANGLE = 137.5  # hue step in degrees; it keeps any number of hues distinct
_MIN_DISPLAYED_PROBABILITY = 0.05


class _LabelPalette:
    """Maps labels to colours. Labels are user input, so they are never interpolated into CSS."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}
        self._descriptions: dict[str, str] = {}

    def register_labels(self, document: Document) -> list[str]:
        """Assign colours to the new labels of `document`, and return those for a legend."""
        if not self._colours and _has_content_types(document):
            self._colours.update(zip(CONTENT_TYPES, [*_BASE_COLOURS, _DEFAULT_COLOUR], strict=True))
            self._descriptions.update(CONTENT_TYPE_DESCRIPTIONS.items())
            return list(CONTENT_TYPES)
        new_labels = [label for label in _collect_labels(document) if label not in self._colours]
        for label in new_labels:
            self._colours[label] = _generate_colour(len(self._colours))
        return new_labels

    def get_colour(self, label: str | None) -> str:
        return self._colours.get(label or "", _DEFAULT_COLOUR)

    def get_description(self, label: str) -> str:
        return self._descriptions.get(label, "")


def _generate_colour(index: int) -> str:
    if index < len(_BASE_COLOURS):
        return _BASE_COLOURS[index]
    return f"hsl({index * _GOLDEN_ANGLE % 360:.1f} 65% 45%)"


def _collect_labels(document: Document) -> list[str]:
    """Return the labels in the sentences' probabilities and content types, without duplicates."""
    labels: list[str] = []
    for sentence in document.sentences:
        labels += [name for name in sentence.probabilities or () if name != "speech"]
        if sentence.content_type:
            labels.append(sentence.content_type)
    return list(dict.fromkeys(labels))


def _has_content_types(document: Document) -> bool:
    """Return whether `document` uses the nine built-in content types.

    A prediction lists every label of its model, so a strict subset there is a custom label set.
    """
    labels = set(_collect_labels(document))
    if any(sentence.probabilities for sentence in document.sentences):
        return labels == set(CONTENT_TYPES)
    return bool(labels) and labels.issubset(CONTENT_TYPES)


def _format_likely_labels(sentence: Sentence) -> str:
    formatted_labels = []
    for label, probability in (sentence.probabilities or {}).items():
        if probability >= _MIN_DISPLAYED_PROBABILITY:
            formatted_labels.append(f"{label} {probability:.0%}")
    return " ".join(formatted_labels)


@dataclass(frozen=True)
class _EventNode:
    """An event chain and its subevents."""

    chain: int
    children: list[_EventNode]


class _ArticleView:
    """The template's view of one document.

    Attributes:
        legend_labels: The labels that are in no earlier article's legend.
        chain_sizes: The number of mentions in each chain.
        chain_names: The text of each chain's first mention.
        chain_numbers: The displayed number of each chain with two or more mentions.
    """

    def __init__(self, document: Document, palette: _LabelPalette) -> None:
        self.document = document
        self.legend_labels = palette.register_labels(document)
        self.chain_sizes: Counter[int] = Counter()
        self.chain_names: dict[int, str] = {}
        self._highlighter = MentionHighlighter(document)
        for mention in document.mentions or ():
            self.chain_sizes[mention.chain] += 1
            self.chain_names.setdefault(mention.chain, document.trigger(mention))
        coreferent_chains = [chain for chain, size in self.chain_sizes.items() if size > 1]
        self.chain_numbers = {chain: number for number, chain in enumerate(coreferent_chains, 1)}

    def split_span(self, span: Span) -> Iterator[tuple[str, list[int], list[int]]]:
        """Yield the text, mention indices and chains of each fragment of `span`."""
        mentions = self.document.mentions or ()
        for text, mention_indices in self._highlighter.split_span(span):
            yield text, mention_indices, [mentions[index].chain for index in mention_indices]

    def build_subevent_trees(self) -> list[_EventNode]:
        """Return one tree for each event that has subevents and no parent."""
        children = defaultdict(list)
        chains_with_parent = set()
        for parent, child in self.document.subevents or ():
            children[parent].append(child)
            chains_with_parent.add(child)
        visited: set[int] = set()

        def build_node(chain: int) -> _EventNode:
            child_chains = [] if chain in visited else children.get(chain, [])
            visited.add(chain)
            return _EventNode(chain, [build_node(child) for child in child_chains])

        return [build_node(chain) for chain in sorted(children.keys() - chains_with_parent)]


def render_html(documents: Iterable[Document]) -> Iterator[str]:
    """Render annotated documents as one HTML page, consuming them lazily.

    Yields:
        Consecutive chunks of the page. The documents' text and labels are escaped.
    """
    template = load_template("api/article_page.html")
    palette = _LabelPalette()
    views = (_ArticleView(document, palette) for document in documents)
    yield from template.generate(
        views=views, palette=palette, format_likely_labels=_format_likely_labels
    )
