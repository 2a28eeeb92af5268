"""Writes blind spreadsheets for raters, reads their scores back, and exports a round's log."""

import secrets
from pathlib import Path

from coherence import formats
from coherence.datasets import rater_sheets
from coherence.datasets.rater_sheets import cell
from coherence.features.rating import deck
from coherence.features.rating.rounds import current_names
from coherence.formats.names import quoted
from coherence.formats.numbers import number_or_none
from coherence.records.errors import InputError
from coherence.records.rounds import PAIR_LABELS, Aspect, Rating, Round, RoundKind
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

COLUMNS = ("code", "score")
_SHOWN: dict[RoundKind, tuple[str, ...]] = {
    "replies": ("speaker", "reply"),
    "pairs": ("speaker", "reply_1", "reply_2"),
    "dialogues": (),
}
_SIDES = ("1", "2", "tie")


def _answers(aspect: Aspect) -> list[str]:
    """What to type in a sheet, for each label."""
    if aspect.labels == PAIR_LABELS:
        return list(_SIDES)
    return [str(score) for score in range(1, len(aspect.labels) + 1)]


def scale_text(aspect: Aspect) -> str:
    """Say what a rater may answer in a sheet, and what each answer means."""
    if aspect.labels == PAIR_LABELS:
        return "1 = Reply 1; 2 = Reply 2; tie"
    return "; ".join(f"{score} = {label}" for score, label in enumerate(aspect.labels, 1))


def write_sheet(workspace: Workspace, round_: Round, rater: str, path: Path) -> int:
    """Write a row for each answer that `rater` has yet to give, with its question and scale."""
    cards, rater = deck.cards_of(workspace, round_, None), " ".join(rater.split())
    settings, shown = round_.settings, _SHOWN[round_.settings.kind]
    rows = []
    for code in deck.queue(workspace, round_, rater, skipped=True):
        card, aspect = cards[code], deck.aspect_of(round_, code)
        context = "\n".join(f"{turn.speaker}: {turn.text}" for turn in card.context)
        replies = (card.speaker, card.text, card.text_b)[: len(shown)]
        rows.append([code, rater, context, *replies, aspect.question, scale_text(aspect), "", ""])
    header = ("code", "rater", "context", *shown, "question", "scale", "score", "note")
    asked = (f"{aspect.question} {scale_text(aspect)}" for aspect in settings.aspects)
    return rater_sheets.write_sheet(
        path,
        header,
        rows,
        answers={"score": max(map(_answers, settings.aspects), key=len)},
        guidelines="\n\n".join([settings.guidelines, *asked]),
    )


def read_sheet(
    workspace: Workspace, round_: Round, path: Path, rater: str = ""
) -> rater_sheets.RowCounts:
    """Add a file's scores, all or none. `rater` is for rows that name nobody."""
    workspace.actor.require("import files")
    rows = formats.read_rows(path, COLUMNS)
    filled = filled_rows(workspace, round_, path, rater_sheets.answered(rows, "score"))
    fresh, counts = rater_sheets.new_entries(path, filled, rater, len(rows) - len(filled))
    deck.record_ratings(workspace, round_, [entry for _, entry in fresh])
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
        code = cell(row, "code")
        with rater_sheets.errors_located(path, place):
            if code not in logs:
                raise InputError(f"{quoted(code)} is no reply of '{round_.name}'. Check the round.")
            score = _score_in(cell(row, "score"), deck.aspect_of(round_, code))
            note, token = within_limit("note", cell(row, "note")), secrets.token_hex(12)
        entry = Rating(token=token, code=code, rater="?", score=score, note=note)
        standing = deck.current_ratings(logs[code])
        filled.append(rater_sheets.FilledRow(place, row, code, entry, logs[code], standing))
    return filled


def _score_in(text: str, aspect: Aspect) -> int:
    """A label's number, from what a rater typed: that number, or the label itself."""
    answers = _answers(aspect)
    for score, words in enumerate(zip(answers, aspect.labels, strict=True), 1):
        if number_or_none(text) == score or text.casefold() in map(str.casefold, words):
            return score
    in_pairs = aspect.labels == PAIR_LABELS
    wanted = "1, 2 or tie" if in_pairs else f"a whole number from 1 to {len(answers)}"
    raise InputError(f"{quoted(text)} is no score. Give {wanted}, or leave the cell empty.")


def write_log(workspace: Workspace, round_: Round, path: Path) -> int:
    """Write every entry of a round's log, with the reply and the systems behind it."""
    workspace.actor.require("see results", "viewer")
    replies = {reply.code: reply for reply in workspace.rounds.replies(round_.id)}
    log, names = workspace.rounds.log(round_.id), current_names(workspace, round_.runs)
    stands = {entry.token for entry in deck.current_ratings(log)}
    header = [*Rating.model_fields, "stands", "item", "reply", "systems", "aspect", "label"]
    header += ["reply_2", "systems_2"] if round_.settings.kind == "pairs" else []

    def row(entry: Rating) -> list[object]:
        reply, aspect = replies[entry.code], deck.aspect_of(round_, entry.code)
        a, b = ([names[name] for name in side] for side in (reply.systems, reply.systems_b))
        label = entry.score and aspect.labels[entry.score - 1]
        behind = reply.item, reply.text, a, aspect.name, label, reply.text_b, b
        return [*dict(entry).values(), entry.token in stands, *behind][: len(header)]

    return formats.write_table(header, map(row, log), path)


SHEETS = rater_sheets.SheetKind(
    COLUMNS, lambda workspace: workspace.rounds.all(), filled_rows, "rate ROUND"
)
