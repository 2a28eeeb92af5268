"""Writes blind spreadsheets for raters, reads their scores back, and exports a round's log."""

import secrets
from pathlib import Path

from coherence import formats
from coherence.datasets import rater_sheets
from coherence.datasets.rater_sheets import cell
from coherence.features.rating.deck import cards_of, current_ratings, queue, record_ratings
from coherence.formats.names import quoted
from coherence.formats.numbers import number_or_none
from coherence.records.errors import InputError
from coherence.records.rounds import SCALE, Rating, Round
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

COLUMNS = ("code", "score")


def write_sheet(workspace: Workspace, round_: Round, rater: str, path: Path) -> int:
    """Write the replies that `rater` has yet to rate, with an empty column for the scores."""
    cards, rater = cards_of(workspace, round_, None), " ".join(rater.split())
    rows = []
    for code in queue(workspace, round_, rater, skipped=True):
        context = "\n".join(f"{turn.speaker}: {turn.text}" for turn in cards[code].context)
        rows.append([code, rater, context, cards[code].text, "", ""])
    return formats.write_table(("code", "rater", "context", "reply", "score", "note"), rows, path)


def read_sheet(
    workspace: Workspace, round_: Round, path: Path, rater: str = ""
) -> rater_sheets.RowCounts:
    """Add a file's scores, all or none. `rater` is for rows that name nobody."""
    workspace.actor.require("import files")
    rows = formats.read_rows(path, COLUMNS)
    filled = filled_rows(workspace, round_, path, rater_sheets.answered(rows, "score"))
    fresh, counts = rater_sheets.new_entries(path, filled, rater, len(rows) - len(filled))
    record_ratings(workspace, round_, [entry for _, entry in fresh])
    return counts


def filled_rows(
    workspace: Workspace, round_: Round, path: Path, rows: rater_sheets.Rows
) -> list[rater_sheets.FilledRow[Rating]]:
    """Match each row of a filled spreadsheet to its reply, and parse its score."""
    logs: dict[str, list[Rating]] = {code: [] for code in workspace.rounds.positions(round_.id)}
    for old in workspace.rounds.log(round_.id):
        logs[old.code].append(old)
    filled = []
    for place, row in rows:
        code, score = cell(row, "code"), number_or_none(cell(row, "score"))
        with rater_sheets.errors_located(path, place):
            if code not in logs:
                raise InputError(f"{quoted(code)} is no reply of '{round_.name}'. Check the round.")
            if score is None or score not in range(1, len(SCALE) + 1):
                raise InputError(
                    f"{quoted(cell(row, 'score'))} is no score. Give a whole number from 1 to "
                    f"{len(SCALE)}, or leave the cell empty."
                )
            note, token = within_limit("note", cell(row, "note")), secrets.token_hex(12)
        entry = Rating(token=token, code=code, rater="?", score=int(score), note=note)
        filled.append(
            rater_sheets.FilledRow(place, row, code, entry, logs[code], current_ratings(logs[code]))
        )
    return filled


def write_log(workspace: Workspace, round_: Round, path: Path) -> int:
    """Write every entry of a round's log, with the reply and the systems behind it."""
    workspace.actor.require("see results", "viewer")
    replies = {reply.code: reply for reply in workspace.rounds.replies(round_.id)}
    log = workspace.rounds.log(round_.id)
    stands = {entry.token for entry in current_ratings(log)}
    rows = (
        [*dict(entry).values(), entry.token in stands, reply.item, reply.text, reply.systems]
        for entry in log
        for reply in [replies[entry.code]]
    )
    header = (*Rating.model_fields, "stands", "item", "reply", "systems")
    return formats.write_table(header, rows, path)


SHEETS = rater_sheets.SheetKind(
    COLUMNS, lambda workspace: workspace.rounds.all(), filled_rows, "rate ROUND"
)
