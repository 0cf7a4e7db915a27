"""Construction of a document's ILP problem from model outputs, and of its gold chains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from newstune.core.array_types import Floats
from newstune.core.document import Document
from newstune.core.errors import InputError
from newstune.core.relations import COREFERENT
from newstune.corpus.diagnostics import ReadDiagnostics
from newstune.corpus.document_builder import (
    Annotation,
    count_misaligned_mentions,
    wrap_input_errors,
)
from newstune.corpus.event_types import TypeSet, filter_mentions_by_type
from newstune.ilp.problem import Problem
from newstune.ilp.rescaling import SCORE_DIGITS
from newstune.metrics.matching import match_mentions
from newstune.pipeline.scoring_config import CorpusScoring


@dataclass(frozen=True)
class DocumentPrediction:
    """The models' outputs for one document, before the ILP links its mentions.

    Attributes:
        document: The document with the predicted sentence labels and the mentions to link.
        probabilities: The pair model's [mention, mention, relation]. A search discards them.
        problem: The input of the ILP.
    """

    document: Document
    probabilities: Floats | None
    problem: Problem


def build_problem(
    document: Document,
    probabilities: Floats,
    decision_costs: Floats,
    singleton: list[bool],
    lemmas: list[str],
) -> Problem:
    """Build the ILP problem of a document, without gold chains.

    Args:
        document: The document with sentence labels and mentions.
        probabilities: The pair model's [mention, mention, relation].
        decision_costs: The factor on each relation's probability when the top one is selected.
        singleton: Whether each mention is predicted to be a singleton.
        lemmas: The lemma of each mention.
    """
    scores = probabilities[:, :, COREFERENT].round(SCORE_DIGITS).tolist()
    predicted_relations = (probabilities * decision_costs).argmax(2)
    is_subevent_relation = predicted_relations > COREFERENT  # parent, child or sister
    event_types = [mention.event_type for mention in document.mentions or ()]
    return Problem(
        id=document.id,
        content_types=document.get_mention_content_types(),
        singleton=singleton,
        scores=[row[:index] for index, row in enumerate(scores)],
        related=np.argwhere(np.triu(is_subevent_relation)).tolist(),
        lemmas=lemmas,
        sentences=document.get_mention_segment_indices(),
        event_types=event_types if any(event_types) else None,
        split=document.split,
        group=document.group,
    )


def add_gold_chains(
    prediction: DocumentPrediction, gold: Document, scoring: CorpusScoring
) -> DocumentPrediction:
    """Return `prediction` with the gold chains of its mentions and of the missed mentions."""
    key = filter_mentions_by_type(gold.mentions or (), scoring.types)
    response = prediction.document.mentions or ()
    gold_fields: dict[str, object] = {}
    gold_fields["gold"], gold_fields["gold_missed"] = match_mentions(key, response)
    if scoring.has_event_types:
        gold_fields["gold_by_type"], gold_fields["gold_missed_by_type"] = match_mentions(
            key, response, "type"
        )
    return replace(prediction, problem=prediction.problem.model_copy(update=gold_fields))


def replace_mentions(
    documents: Sequence[Document],
    annotations: Mapping[str, Annotation],
    location: str,
    types: TypeSet,
) -> list[Document]:
    """Return the documents with user-supplied mentions instead of the gold ones.

    Args:
        documents: The gold documents.
        annotations: The user's mentions, by document id.
        location: The file of the annotations, for error messages.
        types: The event types to keep.

    Raises:
        InputError: The annotations have token offsets or invalid offsets, omit a document, or have
            no mention of `types`.
    """
    if any(annotation.token_count is not None for annotation in annotations.values()):
        raise InputError(
            f"{location}: CoNLL counts tokens, not characters. Give the mentions as TBF."
        )
    missing_ids = [document.id for document in documents if document.id not in annotations]
    if missing_ids:
        raise InputError(
            f"{location} is missing {len(missing_ids)} of the documents, such as {missing_ids[0]}"
        )

    diagnostics = ReadDiagnostics()
    updated_documents = []
    for document in documents:
        mentions = annotations[document.id].mentions
        selected_mentions = filter_mentions_by_type(mentions, types)
        description = "of your mentions, whose types are not scored"
        diagnostics.count(
            "Left out", description, document.id, number=len(mentions) - len(selected_mentions)
        )
        with wrap_input_errors(f"{location}, document {document.id}"):
            updated_documents.append(replace(document, mentions=selected_mentions, subevents=None))
        count_misaligned_mentions(updated_documents[-1], diagnostics)
    diagnostics.log_messages()
    if not any(document.mentions for document in updated_documents):
        raise InputError(f"{location} has no mention of a type that is scored. Try --types all.")
    return updated_documents
