"""Writes blank spreadsheets for outside raters, reads filled ones, and exports judgements."""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

from coherence.backends.reply_prompts import next_speaker
from coherence.datasets import rater_sheets
from coherence.datasets.rater_sheets import cell
from coherence.features.curation.deck import replies_to_rate
from coherence.features.curation.judging import reply_code
from coherence.features.curation.rules import judgements_by_reply, with_outcomes
from coherence.formats.names import quoted
from coherence.formats.numbers import number_or_none
from coherence.formats.rows import stream_rows
from coherence.records.base import gc_paused
from coherence.records.curation import (
    DECISION_KINDS,
    REASONS,
    VERDICT_LABELS,
    CandidateReply,
    CuratedSet,
    EntryKind,
    Judgement,
    QuestionState,
    Verdict,
)
from coherence.records.errors import InputError
from coherence.records.jobs import Json
from coherence.records.texts import checked_tags, within_limit
from coherence.store.sets import SetEditor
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
    everything = workspace.sets.positions(curated.id)
    first = workspace.sets.to_ask(curated.id, rater, 0, len(everything), referred=True)
    queues = (
        (question, replies_to_rate(curated, question, rater))
        for question in workspace.sets.questions(curated.id, [*dict.fromkeys(first + everything)])
    )
    rows = [
        [
            question.stem.id,
            reply_code(curated, reply.id, reply.text),
            "\n".join(f"{turn.speaker}: {turn.text}" for turn in question.stem.context),
            next_speaker(question.stem.context, question.stem.speaker),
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
    header = (
        *COLUMNS,
        "context",
        "speaker",
        "reply",
        column,
        "rater",
        "reasons",
        "note",
        "choices",
    )
    answers: Sequence[str | int] = list(VERDICT_LABELS) if column == "verdict" else range(6)
    guidelines = (
        "Each row has the turns of a conversation, under context, and a reply that the speaker "
        f"might give next.\n{curated.judging.guidelines}\nAnswer with {choices}.\n"
        f"Under reasons, you may say why a reply is wrong: {'; '.join(REASONS)}."
    )
    return rater_sheets.write_sheet(
        path, header, rows, format, answers={column: answers}, guidelines=guidelines
    )


def judgement_rows(workspace: Workspace, curated: CuratedSet) -> Iterator[Json]:
    """Yield the judgements and notes that stand, as rows that `read_judgements` can read back.

    Those on a wording that has since been edited come too, marked as `replaced`.
    """
    workspace.actor.require("export judgements")
    for question in workspace.sets.questions(curated.id):
        judged = judgements_by_reply(question)
        replaced = (reply for reply in question.replies if reply.outcome == "replaced")
        for reply in (*question.current, *replaced):
            about = {"question": question.stem.id, "candidate": reply.key, "text": reply.text}
            for entry in judged[reply.id].exported:
                said = entry.model_dump(exclude={"candidate_id", "undoes"})
                said["reasons"] = "; ".join(entry.reasons)
                said["suggestion_shown"] = entry.suggested is not None
                yield about | said | {"replaced": reply.outcome == "replaced"}


@gc_paused()
def read_judgements(
    workspace: Workspace, curated: CuratedSet, path: Path, rater: str = ""
) -> rater_sheets.RowCounts:
    """Add a file's judgements, all or none. `rater` is for rows that name nobody."""
    workspace.actor.require("import files")
    with TemporaryFile(dir=workspace.folder) as spool:
        rows = stream_rows(path, COLUMNS)
        finder = _position_finder(workspace, curated)
        sheet = rater_sheets.PagedSheet(spool, rows, finder, lambda row: bool(_kind(row)))
        if not sheet.offsets:
            raise InputError(
                f"{path.name} has no verdict or score in any row. Fill that column in."
            )
        with workspace.sets.editing(curated.id) as editor:
            return sheet.add(partial(_add_page, editor, path, rater, sheet.all_named))


def _kind(row: rater_sheets.Cells) -> EntryKind | None:
    """What a row stores, or None if it is blank. A rater's note with no answer is a skip."""
    named = cell(row, "kind")
    if cell(row, "verdict") or cell(row, "score"):
        return "ruling" if named == "ruling" else "rating"
    if named in ("unsure", "note"):
        return "unsure" if named == "unsure" else "note"
    return "skip" if cell(row, "note") and named in ("", "skip") else None


def _position_finder(
    workspace: Workspace, curated: CuratedSet
) -> Callable[[rater_sheets.Cells], int]:
    by_id = workspace.sets.keys(curated.id)
    by_code = {
        reply_code(curated, reply_id, text): position
        for reply_id, text, position in workspace.sets.reply_texts(curated.id)
    }
    return lambda row: by_code.get(cell(row, "candidate"), by_id.get(cell(row, "question"), -1))


def _add_page(
    editor: SetEditor,
    path: Path,
    rater: str,
    all_named: bool,
    positions: list[int],
    rows: rater_sheets.Rows,
) -> rater_sheets.RowCounts:
    questions = list(editor.questions(positions))
    filled = _matched(editor.set, questions, path, rows)
    fresh, counts = rater_sheets.new_entries(path, filled, rater, 0, all_named=all_named)
    position_of = {reply.id: each.position for each in questions for reply in each.replies}
    added = defaultdict(list)
    for entry in editor.append([entry for _, entry in fresh]):
        added[position_of[entry.candidate_id]].append(entry)
    editor.update(
        (old, with_outcomes(old.model_copy(update={"judgements": log}), editor.set.judging))
        for old in questions
        if old.position in added and (log := (*old.judgements, *added[old.position]))
    )
    return counts


def filled_rows(
    workspace: Workspace, curated: CuratedSet, path: Path, rows: rater_sheets.Rows
) -> list[rater_sheets.FilledRow[Judgement]]:
    """Match each row of a filled spreadsheet to its reply, and parse its judgement."""
    return _matched(curated, workspace.sets.questions(curated.id), path, rows)


def _matched(
    curated: CuratedSet, questions: Iterable[QuestionState], path: Path, rows: rater_sheets.Rows
) -> list[rater_sheets.FilledRow[Judgement]]:
    by_id = {question.stem.id: question for question in questions}
    replies = [reply for question in by_id.values() for reply in question.replies]
    codes = {reply.id: reply_code(curated, reply.id, reply.text) for reply in replies}
    by_code = {codes[reply.id]: reply for reply in replies}
    logs: dict[int, list[Judgement]] = defaultdict(list)
    standing: dict[int, Sequence[Judgement]] = {}
    for question in by_id.values():
        for old in question.judgements:
            logs[old.candidate_id].append(old)
        for id, said in judgements_by_reply(question).items():
            standing[id] = said.exported if logs[id] or said.remarks else ()
            # An export shows a curator's note with the ruling, or with the wording in use.
            logs[id] += standing[id] if said.remarks else ()
    # Tokens that begin alike lie together in their index, so a page writes to little of it.
    filled, prefix = [], secrets.token_hex(4)
    for place, row in rows:
        try:
            reply = by_code.get(cell(row, "candidate")) or _find_reply(by_id, row, curated)
            entry = _judgement(row, reply, curated, prefix + secrets.token_hex(8))
        except InputError as error:
            raise rater_sheets.SheetError(path, place, error) from None
        stored = logs[reply.id], standing[reply.id]
        filled.append(rater_sheets.FilledRow(place, row, codes[reply.id], entry, *stored))
    return filled


def _find_reply(
    questions: Mapping[str, QuestionState], row: rater_sheets.Cells, curated: CuratedSet
) -> CandidateReply:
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
            return reply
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


def _judgement(
    row: rater_sheets.Cells, reply: CandidateReply, curated: CuratedSet, token: str
) -> Judgement:
    kind = _kind(row) or "rating"
    verdict, score = _answer(row, curated) if kind in ("rating", "ruling") else (None, None)
    suggested = _VERDICTS.get(cell(row, "suggested")) if kind in DECISION_KINDS else None
    if not isinstance(reasons := row.get("reasons"), list):
        reasons = re.split(r"[;,]", text) if (text := cell(row, "reasons")) else []
    return Judgement(
        token=token,
        candidate_id=reply.id,
        rater="?",
        kind=kind,
        suggested=suggested,
        verdict=verdict,
        score=score,
        reasons=tuple(filter(None, checked_tags([str(reason).lower() for reason in reasons]))),
        note=within_limit("note", cell(row, "note")),
    )


BATCHES = rater_sheets.SheetKind(
    COLUMNS, lambda workspace: workspace.sets.all(), filled_rows, "judge SET"
)
