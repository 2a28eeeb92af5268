"""Builds a rater's blind, shuffled queue in a round, and records their ratings."""

from collections.abc import Iterable, Sequence

from coherence.backends.reply_prompts import next_speaker
from coherence.records.curation import Card
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.orders import seeded
from coherence.records.rounds import Aspect, Rating, Round
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

_EMPTY = "(The reply is empty.)"


class RoundCard(Card):
    """All that a rater is told about a reply, a pair or a dialogue."""

    aspect: int
    text_b: str | None


def _require_rater(workspace: Workspace, rater: str) -> None:
    workspace.actor.require("rate replies", "rater")
    if workspace.actor.role != "owner" and rater != workspace.actor.name:
        raise NotAllowedError("Raters rate under their own name only.")


def current_ratings(log: Iterable[Rating]) -> list[Rating]:
    """Return each rater's last entry for each reply, oldest first, once undos are applied.

    A skip replaces no score.
    """
    entries = list(log)
    undone = {(entry.rater, entry.undoes) for entry in entries}
    last: dict[tuple[str, str], Rating] = {}
    for entry in entries:
        key = entry.rater, entry.code
        scored = key in last and last[key].kind == "rating"
        if (entry.rater, entry.token) in undone or entry.kind == "undo":
            continue
        if entry.kind == "rating" or not scored:
            last.pop(key, None)
            last[key] = entry
    return list(last.values())


def answers_of(workspace: Workspace, round_: Round, rater: str) -> list[Rating]:
    """Return one rater's current ratings and skips, oldest first."""
    _require_rater(workspace, rater)
    return current_ratings(workspace.rounds.log(round_.id, rater))


def queue(workspace: Workspace, round_: Round, rater: str, *, skipped: bool = False) -> list[str]:
    """Return the codes of the replies that `rater` has yet to rate, with `skipped` ones if asked.

    Everybody meets the contexts in one order, so that unfinished work overlaps. The replies to
    each context come in the rater's own order, each with all its aspects in a row.
    """
    passed = {
        entry.code
        for entry in answers_of(workspace, round_, rater)
        if not (skipped and entry.kind == "skip")
    }
    positions = workspace.rounds.positions(round_.id)
    return sorted(
        positions.keys() - passed,
        key=lambda code: (positions[code], seeded("rate", rater, shown_by(code)).random(), code),
    )


def shown_by(code: str) -> str:
    """Return what the codes of a reply's several aspects have in common."""
    return code.partition("-")[0]


def aspect_of(round_: Round, code: str) -> Aspect:
    """Return the aspect that one of a round's codes asks about."""
    return round_.settings.aspects[int(code.partition("-")[2] or 0)]


def cards_of(
    workspace: Workspace, round_: Round, codes: Sequence[str] | None
) -> dict[str, RoundCard]:
    """Return the cards for `codes`, or all, by code. A card names no system and no reference."""
    workspace.actor.require("rate replies", "rater")
    return {
        reply.code: RoundCard(
            code=reply.code,
            position=reply.position,
            context=reply.context,
            speaker=next_speaker(reply.context, reply.speaker),
            text=reply.text or ("" if round_.settings.kind == "dialogues" else _EMPTY),
            aspect=reply.aspect,
            text_b=None if reply.text_b is None else reply.text_b or _EMPTY,
        )
        for reply in workspace.rounds.replies(round_.id, codes)
    }


def record_ratings(workspace: Workspace, round_: Round, entries: Sequence[Rating]) -> int:
    """Append the entries, and say how many were new. If one names no reply, none is stored."""
    known = workspace.rounds.positions(round_.id)
    for entry in entries:
        _require_rater(workspace, entry.rater)
        within_limit("note", entry.note)
        if entry.code not in known:
            raise InputError(f"'{entry.code}' is no reply of '{round_.name}'. Reload the page.")
        if (entry.score or 0) > (most := len(aspect_of(round_, entry.code).labels)):
            raise InputError(f"{entry.score} is no score here. Give one from 1 to {most}.")
    return workspace.rounds.append(round_.id, entries)
