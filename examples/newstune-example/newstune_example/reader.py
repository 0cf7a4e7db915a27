"""A corpus reader. A `.story` file has a headline, then a labelled sentence on each line.

An event mention is written in braces, with its chain id:

    Dam {bursts|1}
    M1: The dam {burst|1} on Monday, and two mills {flooded|2}.
"""

import re
from dataclasses import replace

from newstune import Document, Mention
from newstune.plugins import CorpusFile, CorpusReader, from_sentences

_MENTION = re.compile(r"\{([^{}|]+)\|(\d+)\}")


def read_story(file: CorpusFile) -> Document:
    """Parse a `.story` file into a document."""
    headline, *body_lines = [line.strip() for line in file.text().splitlines() if line.strip()]
    lines = [headline]
    sentences = []
    for line in body_lines:
        label, text = line.split(": ", 1)
        lines.append(text)
        sentences.append((_strip_markup(text), label))
    document = from_sentences(file.name.removesuffix(".story"), _strip_markup(headline), sentences)

    mentions = []
    for line, (line_start, _) in zip(lines, document.segments, strict=True):
        for match in _MENTION.finditer(line):
            trigger, chain = match.groups()
            start = line_start + len(_strip_markup(line[: match.start()]))
            mentions.append(Mention(spans=((start, start + len(trigger)),), chain=int(chain)))
    return replace(document, mentions=tuple(mentions))


def _strip_markup(line: str) -> str:
    return _MENTION.sub(r"\1", line)


STORY = CorpusReader(endings=[".story"], read=read_story)
