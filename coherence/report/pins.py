"""Exhibits that were kept for showing, in order, each with a note.

A pin holds what was drawn and its provenance, so it stays whatever becomes of its runs.
"""

import secrets
from collections.abc import Sequence
from typing import Literal

from coherence.records.errors import NotFoundError
from coherence.records.texts import within_limit
from coherence.report.exhibits import Exhibit, with_provenance
from coherence.store.workspace import Workspace

_PINS = "pins"
_ORDER = "pin-order"


class Pin(Exhibit):
    """An exhibit that was kept, with a note."""

    id: str
    note: str = ""
    address: str = ""
    """Where in the app it was pinned."""


def _stored(workspace: Workspace, *, removed: bool) -> dict[str, Pin]:
    """In the order in which they were made or, of those removed, unpinned."""
    workspace.actor.require("see pins", "viewer")
    fields: dict[str, dict[str, object]] = {}
    for note in workspace.notes.all(_PINS):
        before = fields.pop(note.key, {}) if removed else fields.get(note.key, {})
        fields[note.key] = before | note.value
    return {
        key: Pin.model_validate(own | {"id": key})
        for key, own in fields.items()
        if own.pop("removed", False) == removed
    }


def pins(workspace: Workspace) -> list[Pin]:
    """Return the workspace's pins, in order."""
    kept = _stored(workspace, removed=False)
    ordered = [key for note in workspace.notes.all(_ORDER)[-1:] for key in note.value["ids"]]
    return [kept[key] for key in dict.fromkeys([*ordered, *kept]) if key in kept]


def unpinned(workspace: Workspace) -> list[Pin]:
    """Return the pins that were taken away, the latest first."""
    return list(reversed(_stored(workspace, removed=True).values()))


def add_pin(workspace: Workspace, exhibit: Exhibit, note: str = "", address: str = "") -> Pin:
    """Keep an exhibit. `address` is the place in the app that showed it."""
    workspace.actor.require("pin things")
    key, note = f"pin-{secrets.token_hex(3)}", within_limit("note", note)
    pin = Pin(**dict(with_provenance(workspace, exhibit)), id=key, note=note, address=address)
    workspace.notes.add(_PINS, pin.id, pin.model_dump(mode="json"), by=workspace.actor.name)
    return pin


def _require_pins(workspace: Workspace, keys: Sequence[str]) -> None:
    workspace.actor.require("change pins")
    known = [pin.id for pin in pins(workspace)]
    for key in keys:
        if key not in known:
            raise NotFoundError("pin", key, known, "`coherence list pins` shows them.")


def reword(workspace: Workspace, key: str, field: Literal["title", "note"], text: str) -> None:
    """Change a pin's title or note."""
    _require_pins(workspace, [key])
    workspace.notes.add(_PINS, key, {field: within_limit(field, text)}, by=workspace.actor.name)


def unpin(workspace: Workspace, key: str) -> None:
    """Take a pin away. `repin` brings it back."""
    _require_pins(workspace, [key])
    workspace.notes.add(_PINS, key, {"removed": True}, by=workspace.actor.name)


def repin(workspace: Workspace, key: str) -> None:
    """Bring back a pin that was taken away, with its title and note."""
    workspace.actor.require("change pins")
    if key not in (gone := [pin.id for pin in unpinned(workspace)]):
        raise NotFoundError("unpinned pin", key, gone, "The Present screen lists them.")
    workspace.notes.add(_PINS, key, {"removed": False}, by=workspace.actor.name)


def reorder(workspace: Workspace, keys: Sequence[str]) -> None:
    """Put these pins first, in this order. The others follow, oldest first."""
    _require_pins(workspace, keys)
    workspace.notes.add(_ORDER, "", {"ids": list(keys)}, by=workspace.actor.name)
