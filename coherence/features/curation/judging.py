"""Records judgements, and keeps the outcomes of replies up to date with them."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coherence.features.curation.rules import RULES, with_outcomes
from coherence.records.base import parse_settings
from coherence.records.curation import BLIND_KINDS, CandidateReply, CuratedSet, Judgement, Judging
from coherence.records.errors import InputError, NotAllowedError, NotFoundError
from coherence.records.texts import checked_tags, within_limit
from coherence.store.sets import SetEditor
from coherence.store.workspace import Workspace

_CODE = re.compile(r"r([0-9a-f]{8})x([0-9a-f]{8})")


def _keyed_hash(curated: CuratedSet, text: str) -> str:
    """Raters are never told the moment at which a set was made, so it serves as its key."""
    return hashlib.sha256(f"{curated.created_at!r} {text}".encode()).hexdigest()[:8]


def reply_code(curated: CuratedSet, reply_id: int, text: str) -> str:
    """Return the code that names a reply in the browser and in spreadsheets.

    It hides the id, which tells when the reply was added. Its check digits keep a judgement
    from landing on another workspace's reply.
    """
    check = _keyed_hash(curated, f"{reply_id} {text}")
    return f"r{reply_id ^ int(_keyed_hash(curated, check), 16):08x}x{check}"


def reply_id_from_code(curated: CuratedSet, code: str) -> int:
    """Return the id of the reply that `code` names, or 0 if it is no code of this set."""
    match = _CODE.fullmatch(code)
    found = int(match[1], 16) ^ int(_keyed_hash(curated, match[2]), 16) if match else 0
    return found if found < 2**31 else 0


def entry_about(reply: CandidateReply, rater: str, **fields: Any) -> Judgement:
    """Make an entry for the log, with a token of its own."""
    return Judgement(token=secrets.token_hex(12), candidate_id=reply.id, rater=rater, **fields)


def update_outcomes(editor: SetEditor, positions: Iterable[int], **changes: Any) -> None:
    """Work out these questions' outcomes again, after setting their fields in `changes`."""
    editor.update(
        (question, with_outcomes(question.model_copy(update=changes), editor.set.judging))
        for question in editor.questions(positions)
    )


def record_judgements(
    workspace: Workspace, curated: CuratedSet, coded: Sequence[tuple[str, Judgement]]
) -> int:
    """Store judgements, all or none, and return how many were new.

    Args:
        coded: Each judgement, after the code of the reply that was on screen.
    """
    workspace.actor.require("judge", "rater")
    for _, entry in coded:
        within_limit("note", entry.note)
        checked_tags(list(entry.reasons))
        if entry.kind not in (*BLIND_KINDS, "undo"):
            workspace.actor.require("make a curator's decisions")
        if workspace.actor.role != "owner" and entry.rater != workspace.actor.name:
            raise NotAllowedError("Raters judge under their own name only.")
    with workspace.sets.editing(curated.id) as editor:
        replies = editor.replies({entry.candidate_id for _, entry in coded})
        for code, entry in coded:
            found = replies.get(entry.candidate_id)
            if found is None or reply_code(curated, entry.candidate_id, found[1]) != code:
                raise InputError(f"'{code}' is no reply of '{curated.name}'. Reload the page.")
        added = editor.append([entry for _, entry in coded])
        update_outcomes(editor, sorted({replies[entry.candidate_id][0] for entry in added}))
    return len(added)


def judging_from(values: Mapping[str, Any], base: Judging | None = None) -> Judging:
    """Return the judging settings `base` with `values` changed. The key `rule` names a preset."""
    changes = dict(values)
    rule = changes.pop("rule", None)
    if rule is not None and rule not in RULES:
        raise NotFoundError("rule", rule, RULES)
    if isinstance(excluded := changes.get("excluded"), str):
        changes["excluded"] = [name.strip() for name in excluded.split(",") if name.strip()]
    start = (base or Judging()).model_dump()
    if changes.get("guidelines", start["guidelines"]) != start["guidelines"]:
        within_limit("guidelines", str(changes["guidelines"]))
    return parse_settings(Judging, start | RULES.get(rule or "", {}) | changes)


def change_judging(workspace: Workspace, curated: CuratedSet, values: Mapping[str, Any]) -> Judging:
    """Change the rule, the guidelines or who is excluded. No judgement is touched."""
    workspace.actor.require("change how a set is judged")
    with workspace.sets.editing(curated.id) as editor:
        before = editor.set.judging
        after = judging_from(values, before)
        editor.set_judging(after)
        if after.model_copy(update={"guidelines": before.guidelines}) != before:
            update_outcomes(editor, range(editor.size()))
    return after
