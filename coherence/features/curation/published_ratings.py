"""Imports ratings in the layout of Sato et al.'s human_scores.jsonl as a set."""

from collections.abc import Sequence

from coherence.features.curation.judging import judging_from, update_outcomes
from coherence.records.curation import (
    CandidateReply,
    CuratedSet,
    Judgement,
    Mining,
    QuestionBase,
    SetSource,
)
from coherence.records.datasets import Source
from coherence.records.items import RatedQuestion
from coherence.store.workspace import Workspace


def import_rated(
    workspace: Workspace, name: str, items: Sequence[RatedQuestion], source: Source
) -> CuratedSet:
    """Store published ratings as a set.

    The file does not say who rated, so the n-th rating of every reply is put down to 'rating n'.
    Without the published TSV the replies have no text.
    """
    workspace.actor.require("import files")
    raters = max(len(scores) for item in items for scores in item.scores)
    judging = judging_from(
        {
            "scale": "scores",
            "ratings": raters,
            "full_share": 1.0,
            "false_needed": max(min(len(item.scores) for item in items) - 1, 1),
        }
    )
    credit = SetSource(
        role="ratings", name=source.description, licence=source.licence, citation=source.citation
    )
    with workspace.sets.creating(name, Mining(), judging, [credit]) as editor:
        positions = editor.add_questions([_stem(item) for item in items], exhausted=True)
        editor.add_replies({position: _replies(items[position]) for position in positions})
        editor.append(
            [
                Judgement(
                    token=f"published-{reply.id}-{number}",
                    candidate_id=reply.id,
                    rater=f"rating {number}",
                    score=score,
                )
                for question in editor.questions(positions)
                for reply in question.replies
                for number, score in enumerate(items[question.position].scores[reply.rank], 1)
            ]
        )
        update_outcomes(editor, positions)
    return editor.set


def _stem(item: RatedQuestion) -> QuestionBase:
    if item.question is None:
        return QuestionBase(id=item.id, group=item.group or item.id, context=(), gold="")
    group = item.question.group or item.group or item.id
    return QuestionBase(
        id=item.id, group=group, context=item.question.context, gold=item.question.gold
    )


def _replies(item: RatedQuestion) -> list[CandidateReply]:
    texts = [""] * len(item.scores)
    if item.question is not None:
        texts = [item.question.gold, *(candidate.text for candidate in item.question.candidates)]
    return [
        CandidateReply(key=f"c{rank}" if rank else "gold", rank=rank, text=text, origin="published")
        for rank, text in enumerate(texts)
    ]
