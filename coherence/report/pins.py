"""Exhibits that were kept for showing, in order, each with a note.

A pin holds what was drawn, so it stays as it was whatever becomes of its runs.
"""

import secrets
from collections.abc import Sequence
from typing import Literal

from coherence.records.errors import NotFoundError
from coherence.records.texts import within_limit
from coherence.report.exhibits import Exhibit
from coherence.store.workspace import Workspace

_PINS = "pins"
_ORDER = "pin-order"


class Pin(Exhibit):
    """An exhibit that was kept, with a note."""

    id: str
    note: str = ""
    address: str = ""
    """Where in the app it was pinned."""


def pins(workspace: Workspace) -> list[Pin]:
    """Return the workspace's pins, in order."""
    workspace.actor.require("see pins", "viewer")
    fields: dict[str, dict[str, object]] = {}
    for note in workspace.notes.all(_PINS):
        fields[note.key] = fields.get(note.key, {}) | note.value
    ordered = [key for note in workspace.notes.all(_ORDER)[-1:] for key in note.value["ids"]]
    return [
        Pin.model_validate(fields[key] | {"id": key})
        for key in dict.fromkeys([*ordered, *fields])
        if not fields[key].pop("removed", False)
    ]


def add_pin(workspace: Workspace, exhibit: Exhibit, note: str = "", address: str = "") -> Pin:
    """Keep an exhibit. `address` is the place in the app that showed it."""
    workspace.actor.require("pin things")
    key, note = f"pin-{secrets.token_hex(3)}", within_limit("note", note)
    pin = Pin(**dict(exhibit), id=key, note=note, address=address)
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
    """Remove a pin."""
    _require_pins(workspace, [key])
    workspace.notes.add(_PINS, key, {"removed": True}, by=workspace.actor.name)


def reorder(workspace: Workspace, keys: Sequence[str]) -> None:
    """Put these pins first, in this order. The others follow, oldest first."""
    _require_pins(workspace, keys)
    workspace.notes.add(_ORDER, "", {"ids": list(keys)}, by=workspace.actor.name)
