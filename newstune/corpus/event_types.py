"""The event types that are scored. Other types are dropped from both key and response."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final, Literal

from newstune.core.document import Document, Mention
from newstune.corpus.corpus import KBP_SOURCE

TypeSet = Literal["all", "kbp-2016"]

KBP_2016_TYPES: Final = frozenset(
    [
        "conflictattack",
        "conflictdemonstrate",
        "contactbroadcast",
        "contactcontact",
        "contactcorrespondence",
        "contactmeet",
        "justicearrestjail",
        "lifedie",
        "lifeinjure",
        "manufactureartifact",
        "movementtransportartifact",
        "movementtransportperson",
        "personnelelect",
        "personnelendposition",
        "personnelstartposition",
        "transactiontransaction",
        "transactiontransfermoney",
        "transactiontransferownership",
    ]
)
"""The 18 of KBP 2015's 38 types that KBP 2016 and 2017 evaluate, in normalized spelling."""


def get_evaluated_types(documents: Iterable[Document]) -> TypeSet:
    """Return the type set that the official evaluation of `documents` scores."""
    for document in documents:
        if document.source == KBP_SOURCE and document.split in ("2016", "2017"):
            return "kbp-2016"
    return "all"


def filter_mentions_by_type(mentions: Iterable[Mention], types: TypeSet) -> tuple[Mention, ...]:
    """Return the mentions whose type is in `types`. Mentions without a type are retained."""
    if types == "all":
        return tuple(mentions)
    return tuple(
        mention
        for mention in mentions
        if not mention.event_type or mention.normalized_type in KBP_2016_TYPES
    )


def filter_document_by_type(document: Document, types: TypeSet) -> Document:
    """Return `document` with only the mentions in `types`, and the subevent links among them."""
    retained_mentions = filter_mentions_by_type(document.mentions or (), types)
    if len(retained_mentions) == len(document.mentions or ()):
        return document
    chains = {mention.chain for mention in retained_mentions}
    links = document.subevents
    if links:
        links = tuple(link for link in links if chains.issuperset(link))
    return replace(document, mentions=retained_mentions, subevents=links)
