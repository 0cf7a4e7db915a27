"""Groups of documents that must stay together in a split, fold or bootstrap resample."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from newstune.core.chains import build_chains_from_links
from newstune.core.document import Document

_MIN_GROUP_COUNT = 3
_SHINGLE_WORD_COUNT = 5
_MIN_SHARED_FRACTION = 0.3  # of the shorter article's shingles
_LDC_ID = re.compile(r"[A-Z]{3}_ENG_\d{8}\.\d{4}")


def join_sentences(document: Document) -> str:
    """Return the text of the sentences, without the headline and without separators."""
    return "".join(document.text[sentence.start : sentence.end] for sentence in document.sentences)


def compute_fingerprint(document: Document) -> str:
    """Return a key that identifies an article across corpora: its LDC id, or a hash of its text."""
    ldc_id = _LDC_ID.search(document.id)
    if ldc_id:
        return ldc_id[0]
    body = join_sentences(document)
    compact_body = body.lower().replace(" ", "")  # faster than letting the regex remove them
    letters = re.sub(r"\W", "", compact_body)
    return hashlib.sha256(letters.encode()).hexdigest()[:16]


def assign_groups(documents: Iterable[Document]) -> list[str]:
    """Return the group name of each document, which defaults to its id.

    Groups that contain duplicates of one text are merged, unless fewer than `_MIN_GROUP_COUNT`
    groups would remain.
    """
    documents = list(documents)
    group_names = [document.group or document.id for document in documents]
    fingerprints = [compute_fingerprint(document) for document in documents]
    components = build_chains_from_links(
        len(documents), _link_equal_keys(group_names) + _link_equal_keys(fingerprints)
    )
    if len(set(components)) < _MIN_GROUP_COUNT:
        return group_names  # the documents are duplicates of one or two texts, as in a smoke test
    name_by_component: dict[int, str] = {}
    for name, component in sorted(zip(group_names, components, strict=True)):
        name_by_component.setdefault(component, name)
    return [name_by_component[component] for component in components]


def cluster_near_duplicates(documents: Sequence[Document]) -> list[int]:
    """Return a cluster number for each document. Edited or shortened duplicates share one."""
    first_index_by_shingle: dict[tuple[str, ...], int] = {}
    shingle_counts = []
    links = []
    for index, document in enumerate(documents):
        words = document.text.lower().split()
        shingles = set(zip(*(words[shift:] for shift in range(_SHINGLE_WORD_COUNT)), strict=False))
        shingle_counts.append(len(shingles))
        shared_counts = Counter(
            first_index_by_shingle.setdefault(shingle, index) for shingle in shingles
        )
        for other_index, count in shared_counts.items():
            min_shingle_count = min(shingle_counts[other_index], shingle_counts[index])
            if count >= _MIN_SHARED_FRACTION * min_shingle_count:
                links.append((other_index, index))
    return build_chains_from_links(len(documents), links)


def _link_equal_keys(keys: Iterable[str]) -> list[tuple[int, int]]:
    """Link each index to the first index with the same key."""
    first_index_by_key: dict[str, int] = {}
    links = []
    for index, key in enumerate(keys):
        first_index = first_index_by_key.setdefault(key, index)
        links.append((first_index, index))
    return links
