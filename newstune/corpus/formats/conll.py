"""Parser and writer for the CoNLL-2012 coreference format, whose spans are token offsets."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from newstune.core.characters import collapse_whitespace, find_words
from newstune.core.document import Document, Mention, Span
from newstune.core.errors import InputError
from newstune.core.file_io import iter_numbered_lines
from newstune.core.progress import log_notice
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import Annotation

BEGIN_PATTERN = re.compile(r"^[ \t]*#[ \t]*begin[ \t]+document", re.IGNORECASE | re.MULTILINE)
_END_PATTERN = re.compile(r"#\s*end\s+document", re.IGNORECASE)
_BRACKET = re.compile(r"(\(?)(\d+)(\)?)")
_BRACKETS_CELL = re.compile(r"[-_]|(\|?(\(\d+\)?|\d+\)))+")
# Some writers put the bare chain number on a mention's inner tokens: `(1`, `1`, `1)`.
_COREFERENCE_CELL = re.compile(r"(\|?(\(?\d++\)?|(?<![^|])[-_](?![^|])))++\|?")


_Token = tuple[int, str]
"""A token's line number, and its last cell, where mentions open and close."""


def parse_annotations(text: str, location: str, notes: ReadDiagnostics) -> dict[str, Annotation]:
    """Parse the coreference column (the last), and return the annotations keyed by document id.

    Raises:
        InputError: If `text` is malformed. The message starts with `location`.
    """
    annotations: dict[str, Annotation] = {}
    document_id: str | None = None
    tokens: list[_Token] = []
    for line_number, line in iter_numbered_lines(text):
        line = line.strip()
        if document_id is not None and line and not line.startswith("#"):  # a token line
            tokens.append((line_number, line.rsplit(None, 1)[-1]))
            continue
        begin = BEGIN_PATTERN.match(line)
        if begin and document_id is not None:
            break  # the open document has no end
        if begin:
            document_id = collapse_whitespace(line[begin.end() :])
            tokens = []
            if document_id in annotations:
                raise InputError(
                    f"{location}, line {line_number}: document {document_id} occurs twice"
                )
        elif document_id is None:
            if line and not line.startswith("#"):
                raise InputError(f"{location}, line {line_number}: expected `#begin document NAME`")
        elif _END_PATTERN.match(line):
            annotations[document_id] = _build_annotation(tokens, location, notes)
            document_id = None
        elif line:
            last_cell = line.split()[-1]
            # A token may start with #, and a comment may end in a number.
            cell_pattern = _COREFERENCE_CELL if "\t" in line else _BRACKETS_CELL
            if cell_pattern.fullmatch(last_cell):
                tokens.append((line_number, last_cell))
    if document_id is not None:
        raise InputError(f"{location}: document {document_id} has no #end document")
    if not any(annotation.mentions for annotation in annotations.values()):
        _check_no_bare_numbers(tokens, location)
    return annotations


def _check_no_bare_numbers(tokens: Sequence[_Token], location: str) -> None:
    """Reject a file without mentions whose last column has numbers, which would all be ignored."""
    for line_number, cell in tokens:
        if _BRACKET.search(cell):
            raise InputError(
                f"{location}, line {line_number}: {cell!r} is not like `-`, `(1` or `(2)|1)`, "
                "and the file has no mention in brackets. Write a mention of one token as `(1)`."
            )


def _build_annotation(
    tokens: Sequence[_Token], location: str, notes: ReadDiagnostics
) -> Annotation:
    # As in the reference scorer, a repeated span stays in the first chain that has it.
    chain_by_span: dict[Span, int] = {}
    for chain, spans in _match_brackets(tokens, location, notes).items():
        for span in spans:
            if span in chain_by_span:
                notes.count("Ignored", "mentions that repeat a span", location)
            else:
                chain_by_span[span] = chain
    mentions = tuple(Mention((span,), chain) for span, chain in sorted(chain_by_span.items()))
    return Annotation(mentions, token_count=len(tokens))


def _match_brackets(
    tokens: Sequence[_Token], location: str, notes: ReadDiagnostics
) -> dict[int, list[Span]]:
    """Match the brackets, and return the spans of each chain in order of first occurrence."""
    open_starts: dict[int, list[int]] = defaultdict(list)
    spans_by_chain: dict[int, list[Span]] = {}
    for token_index, (line_number, cell) in enumerate(tokens):
        if cell in ("-", "_"):
            continue
        if not _COREFERENCE_CELL.fullmatch(cell):
            raise InputError(
                f"{location}, line {line_number}: {cell!r} is not like `-`, `(1` or `(2)|1)`"
            )
        for opens, digits, closes in _BRACKET.findall(cell):
            chain = int(digits)
            if not opens and not closes:  # the reference scorer ignores a bare number
                if not open_starts[chain]:
                    description = "chain numbers without brackets, outside a mention"
                    notes.count("Ignored", description, f"{location}, line {line_number}")
                continue
            spans = spans_by_chain.setdefault(chain, [])
            if opens:
                open_starts[chain].append(token_index)
            if closes:
                if not open_starts[chain]:
                    raise InputError(
                        f"{location}, line {line_number}: chain {chain} closes, but is not open"
                    )
                spans.append((open_starts[chain].pop(), token_index + 1))
    for chain, starts in open_starts.items():
        if starts:
            line_number, _ = tokens[starts[0]]
            raise InputError(f"{location}, line {line_number}: chain {chain} is never closed")
    return spans_by_chain


def render_documents(documents: Iterable[Document]) -> Iterator[str]:
    """Yield the CoNLL text of each document. A discontinuous mention includes its gap."""
    dropped_count = 0
    for document in documents:
        document_id = "_".join(document.id.split())
        mentions = document.mentions or ()
        tokens = list(find_words(document.text, 0, len(document.text)))
        chain_by_span = _map_mentions_to_tokens(mentions, tokens)
        dropped_count += len(mentions) - len(chain_by_span)
        brackets = _format_brackets(chain_by_span)
        lines = [f"#begin document ({document_id}); part 000"]
        for token_index, token in enumerate(tokens):
            cell = "|".join(brackets.get(token_index, ["-"]))
            lines.append(f"{document_id}\t0\t{token_index}\t{token.group()}\t{cell}")
        lines.append("#end document")
        yield "\n".join(lines) + "\n"
    if dropped_count:
        log_notice(
            f"CoNLL allows one mention per span, so {dropped_count} were dropped. "
            "TBF keeps them all."
        )


def _map_mentions_to_tokens(
    mentions: Iterable[Mention], tokens: Sequence[re.Match[str]]
) -> dict[tuple[int, int], int]:
    """Map each (first token, last token) range to the chain of its first mention."""
    starts = [token.start() for token in tokens]
    ends = [token.end() for token in tokens]
    chain_by_span: dict[tuple[int, int], int] = {}
    for mention in mentions:
        first_token = bisect_right(ends, mention.start)
        last_token = bisect_left(starts, mention.end) - 1
        chain_by_span.setdefault((first_token, last_token), mention.chain)
    return chain_by_span


def _format_brackets(chain_by_span: Mapping[tuple[int, int], int]) -> dict[int, list[str]]:
    """Return the brackets of each token, with closing brackets before opening ones."""
    brackets: dict[int, list[str]] = defaultdict(list)
    for (first_token, last_token), chain in chain_by_span.items():
        if first_token == last_token:
            brackets[first_token].append(f"({chain})")
        else:
            brackets[first_token].append(f"({chain}")
            brackets[last_token].insert(0, f"{chain})")
    return brackets
