"""Datasets, sets, rounds and runs share one space of names, because `remove` takes any of them."""

import re

import regex
import sqlalchemy as sa

from coherence.records.errors import InputError
from coherence.records.words import UNBROKEN, WORD
from coherence.store import schema

NAMED = {"dataset": schema.datasets, "set": schema.sets, "round": schema.rounds}
_LONGEST = 100
_NAME_PART = regex.compile(rf"(?:{WORD.pattern}|[_.+-])+")
_RESERVED = re.compile(r"(run|job)-\d+")


def check_form(name: str) -> None:
    """Refuse a name that has the wrong form, or is kept for runs."""
    outline = UNBROKEN.sub("_", name)
    if not re.fullmatch(r"_[_ .+()-]*(?<![ .])", outline) or len(name) > _LONGEST:
        raise InputError(
            f"'{name}' cannot be a name. Use up to {_LONGEST} letters, digits, spaces and "
            ". + - _ ( ), beginning with a letter or digit."
        )
    if _RESERVED.fullmatch(name):
        raise InputError(f"Names like '{name}' are kept for runs. Choose another name.")


def holder(connection: sa.Connection, name: str) -> str | None:
    """Return what has this name ('dataset', 'set' or 'round'), or None."""
    for what, table in NAMED.items():
        if connection.scalar(sa.select(table.c.id).where(table.c.name == name)) is not None:
            return what
    return None


def reserve(connection: sa.Connection, name: str) -> None:
    """Keep the name for this transaction. SQLite has only one writer, and so needs nothing."""
    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(name))))


def check_free(connection: sa.Connection, name: str) -> None:
    """Refuse a name that is invalid or taken, and else reserve it for this transaction."""
    check_form(name)
    reserve(connection, name)
    if what := holder(connection, name):
        raise InputError(f"A {what} named '{name}' already exists. Choose another name.")


def suggest(connection: sa.Connection, wish: str) -> str:
    """A valid, free name that resembles `wish`."""
    stem = "-".join(_NAME_PART.findall(wish)).strip("-.+")[:80] or "data"
    name, number = stem, 1
    while _RESERVED.fullmatch(name) or holder(connection, name):
        number += 1
        name = f"{stem}-{number}"
    return name
