"""Widgets made from a settings record, and widgets that save as they are changed."""

from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from coherence.records.base import Record
from coherence.ui.widgets import showing_errors

_LONG_TEXT = 80


def autosaving(key: str, stored: Any, save: Callable[[Any], object]) -> dict[str, Any]:
    """Return arguments for a widget that shows a stored value and saves each change.

    The widget follows changes made in another tab. What could not be saved stays in it.
    """
    state, shown = st.session_state, f"{key}-shown"
    if key not in state or state.get(shown) != stored:
        state[key] = state[shown] = stored

    def changed() -> None:
        with showing_errors():
            save(state[key])
            state[shown] = state[key]

    return {"key": key, "on_change": changed}


def merge_change(now: Sequence[str], shown: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """Apply a person's change from `shown` to `chosen` to the list as it is stored `now`."""
    kept = [each for each in now if each in chosen or each not in shown]
    return kept + [each for each in chosen if each not in shown and each not in kept]


def settings_form(
    record: type[Record],
    key: str,
    *,
    values: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    skip: Sequence[str] = (),
    columns: int = 2,
) -> dict[str, Any]:
    """Show a widget for each field of a settings record, and return the values.

    Args:
        key: Unique on the screen.
        values: Those to start from, in place of the fields' defaults.
        only: The fields to show, in order. By default, all but `skip`.
    """
    fields = record.model_fields
    names = [name for name in (fields if only is None else only) if name not in skip]
    start = {name: (values or {}).get(name, fields[name].get_default()) for name in names}
    long = [name for name in names if isinstance(start[name], str) and _is_long(start[name])]
    short = [name for name in names if name not in long]
    chosen = {}
    for first in range(0, len(short), columns):
        row = st.columns(columns, vertical_alignment="bottom")
        for cell, name in zip(row, short[first : first + columns], strict=False):
            with cell:
                chosen[name] = _widget(name, fields[name], start[name], key)
    for name in long:
        chosen[name] = _widget(name, fields[name], start[name], key)
    return chosen


def _is_long(text: str) -> bool:
    return len(text) > _LONG_TEXT or "\n" in text


def _widget(name: str, field: FieldInfo, value: Any, form: str) -> Any:
    label = field.title or name.replace("_", " ").capitalize()
    common: dict[str, Any] = {"help": field.description, "key": f"{form}-{name}"}
    kinds = (field.annotation,)
    if get_origin(field.annotation) in (Union, UnionType):
        kinds = get_args(field.annotation)
    kind, optional = kinds[0], NoneType in kinds
    if get_origin(kind) is Literal:
        options = list(get_args(kind))
        index = None if value is None else options.index(value)
        return st.selectbox(label, options, index, **common)
    if kind is bool:
        return st.checkbox(label, value, **common)
    if kind in (int, float):
        for bound, argument in (("ge", "min_value"), ("le", "max_value")):
            limits = [getattr(rule, bound) for rule in field.metadata if hasattr(rule, bound)]
            common[argument] = kind(limits[0]) if limits else None
        shape: dict[str, Any] = {"step": 1} if kind is int else {"format": "%g"}
        return st.number_input(label, value=value, placeholder="Not set", **shape, **common)
    if value is not None and _is_long(value):
        return st.text_area(label, value, height="content", **common)
    typed = st.text_input(label, value or "", **common)
    return typed or None if optional else typed
