"""Writes blank spreadsheets for outside raters, reads filled ones, and exports judgements."""

import re
import secrets
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from coherence import formats
from coherence.datasets import rater_sheets
from coherence.datasets.rater_sheets import cell
from coherence.features.curation.deck import replies_to_rate
from coherence.features.curation.judging import record_judgements, reply_code
from coherence.features.curation.rules import judgements_by_reply
from coherence.formats.names import quoted
from coherence.formats.numbers import number_or_none
from coherence.records.base import gc_paused
from coherence.records.curation import (
    VERDICT_LABELS,
    CandidateReply,
    CuratedSet,
    Judgement,
    QuestionState,
    Verdict,
)
from coherence.records.errors import InputError
from coherence.records.jobs import Json
from coherence.records.texts import checked_tags, within_limit
from coherence.store.workspace import Workspace

COLUMNS = ("question", "candidate")
_KEYS: dict[float | None, Verdict] = dict(enumerate(VERDICT_LABELS, 1))
"""As on the board and the deck."""
_VERDICTS: dict[str, Verdict] = {
    spelling: verdict
    for verdict, label in VERDICT_LABELS.items()
    for spelling in (verdict, verdict[0], label.lower())
}
_ANSWERS = {
    "verdicts": ("verdict", "acceptable, wrong or ungrammatical, or for these 1, 2 or 3"),
    "scores": ("score", "1 (makes no sense) to 5 (fits well); 0 if ungrammatical"),
}


def write_batch(
    workspace: Workspace,
    curated: CuratedSet,
    path: Path,
    format: str | None = None,
    rater: str = "",
    questions: int | None = None,
) -> int:
    """Write a blind spreadsheet of replies to rate, and return its number of rows.

    Args:
        format: The file format, if the path's ending does not say it.
        rater: Replies that this person has rated are left out.
        questions: The most questions to include.
    """
    workspace.actor.require("export batches")
    column, choices = _ANSWERS[curated.judging.scale]
    queues = (
        (question, replies_to_rate(curated, question, rater))
        for question in workspace.sets.questions(curated.id)
    )
    rows = [
        [
            question.stem.id,
            reply_code(curated, reply.id, reply.text),
            "\n".join(f"{turn.speaker}: {turn.text}" for turn in question.stem.context),
            reply.text,
            *("", rater, "", "", choices),
        ]
        for question, replies in islice((queue for queue in queues if queue[1]), questions)
        for reply in replies
    ]
    if not rows:
        raise InputError(
            f"Nothing in '{curated.name}' is waiting to be rated, so no file was made."
        )
    header = ["question", "candidate", "context", "reply", column, "rater", "reasons", "note"]
    return formats.write_table([*header, "choices"], rows, path, format)


def judgement_rows(workspace: Workspace, curated: CuratedSet) -> Iterator[Json]:
    """Yield the current judgements as rows that `read_judgements` can read back."""
    workspace.actor.require("export judgements")
    for question in workspace.sets.questions(curated.id):
        judged = judgements_by_reply(question)
        for reply in question.current:
            about = {"question": question.stem.id, "candidate": reply.key, "text": reply.text}
            for entry in judged[reply.id].counted:
                said = entry.model_dump(exclude={"candidate_id", "undoes"})
                said["reasons"] = "; ".join(entry.reasons)
                yield about | said


@gc_paused()
def read_judgements(
    workspace: Workspace, curated: CuratedSet, path: Path, rater: str = ""
) -> rater_sheets.RowCounts:
    """Add a file's judgements, all or none. `rater` is for rows that name nobody."""
    workspace.actor.require("import files")
    rows = formats.read_rows(path, COLUMNS)
    if not (
        filled := filled_rows(
            workspace, curated, path, rater_sheets.answered(rows, "verdict", "score")
        )
    ):
        raise InputError(f"{path.name} has no verdict or score in any row. Fill that column in.")
    fresh, counts = rater_sheets.new_entries(path, filled, rater, len(rows) - len(filled))
    record_judgements(workspace, curated, fresh)
    return counts


def filled_rows(
    workspace: Workspace, curated: CuratedSet, path: Path, rows: rater_sheets.Rows
) -> list[rater_sheets.FilledRow[Judgement]]:
    """Match each row of a filled spreadsheet to its reply, and parse its judgement."""
    questions = {question.stem.id: question for question in workspace.sets.questions(curated.id)}
    by_code = {
        reply_code(curated, reply.id, reply.text): (question, reply)
        for question in questions.values()
        for reply in question.replies
    }
    judged = {
        id: each
        for question in questions.values()
        for id, each in judgements_by_reply(question).items()
    }
    filled = []
    for place, row in rows:
        with rater_sheets.errors_located(path, place):
            coded = by_code.get(cell(row, "candidate"))
            question, reply = coded or _find_reply(questions, row, curated)
            entry = _judgement(row, reply, curated)
        log = [old for old in question.judgements if old.candidate_id == reply.id]
        code = reply_code(curated, reply.id, reply.text)
        filled.append(
            rater_sheets.FilledRow(place, row, code, entry, log, judged[reply.id].counted)
        )
    return filled


def _find_reply(
    questions: Mapping[str, QuestionState], row: rater_sheets.Cells, curated: CuratedSet
) -> tuple[QuestionState, CandidateReply]:
    question, candidate = cell(row, "question"), cell(row, "candidate")
    if question not in questions:
        raise InputError(
            f"'{curated.name}' has no question '{question}'. Use the ids that "
            f"`coherence export {curated.name}` writes."
        )
    for reply in questions[question].replies:
        if reply.key == candidate.lower():
            if cell(row, "text") not in ("", reply.text):
                raise InputError(
                    f"the text is not that of candidate '{candidate}'. Check that the file was "
                    "made from this set."
                )
            return questions[question], reply
    raise InputError(
        f"question '{question}' has no candidate '{candidate}'. Check that the file was made from "
        "this set, and that its candidate column is unchanged."
    )


def _answer(row: rater_sheets.Cells, curated: CuratedSet) -> tuple[Verdict | None, int | None]:
    """A number is on the set's scale, unless its column was written for the other one."""
    column = "verdict" if cell(row, "verdict") else "score"
    answer = cell(row, column)
    if column == "verdict" and cell(row, "score"):
        raise InputError("the row has both a verdict and a score. Keep one of them.")
    if verdict := _VERDICTS.get(" ".join(answer.lower().split())):
        return verdict, None
    number = number_or_none(answer)
    in_words = column == "verdict" and (curated.judging.scale == "verdicts" or "choices" in row)
    if in_words and number in _KEYS:
        return _KEYS[number], None
    if not in_words and number is not None and number in range(6):
        return None, int(number)
    name, choices = _ANSWERS["verdicts" if in_words else "scores"]
    raise InputError(f"{quoted(answer)} is no {name}. Write {choices}.")


def _judgement(row: rater_sheets.Cells, reply: CandidateReply, curated: CuratedSet) -> Judgement:
    verdict, score = _answer(row, curated)
    reasons = row.get("reasons")
    if not isinstance(reasons, list):
        reasons = re.split(r"[;,]", cell(row, "reasons"))
    return Judgement(
        token=secrets.token_hex(12),
        candidate_id=reply.id,
        rater="?",
        kind="ruling" if cell(row, "kind") == "ruling" else "rating",
        verdict=verdict,
        score=score,
        reasons=tuple(filter(None, checked_tags([str(reason).lower() for reason in reasons]))),
        note=within_limit("note", cell(row, "note")),
    )


BATCHES = rater_sheets.SheetKind(
    COLUMNS, lambda workspace: workspace.sets.all(), filled_rows, "judge SET"
)
