"""Says how a file or pasted text was read, asks what is unclear, and lets it be changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from coherence import formats
from coherence.formats.fields import LABELLED_ROLES
from coherence.formats.registry import TEXT_LAYOUTS
from coherence.records.errors import (
    ColumnsNeededError,
    GroupingNeededError,
    InputError,
    PartNeededError,
)
from coherence.ui.widgets import show_error
from coherence.views.markup import Html, badge, join, table_html, tag
from coherence.views.numbers import count
from coherence.views.text import error_markdown, plain

_MOST_SKIPPED = 200
_SHARED_ROLES = (*LABELLED_ROLES, "dialogue_id")
_ROLE_LABELS = {
    "score": "People's rating",
    "output": "One system's replies",
    "meta": "Kept as it is",
}
_ENCODINGS = (
    *("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp850", "mac_roman", "koi8_r", "shift_jis", "euc_kr", "gb18030", "big5"),
)


@dataclass
class ReadingState:
    """What a person has said about one source, and what its readings have shown so far."""

    key: str
    options: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    read_as: formats.ReadAs = field(default_factory=formats.ReadAs)
    """The latest reading, which stays on show while a choice makes the source unreadable."""
    order: dict[str, None] = field(default_factory=dict)
    parts: Sequence[str] = ()
    asked: bool = False

    def arguments(self) -> dict[str, Any]:
        """Return the arguments for `formats.read`."""
        columns: dict[str, list[str]] = {}
        for column, role in self.roles.items():
            columns.setdefault(role, []).append(column)
        given = self.options | {"columns": columns}
        return {name: value for name, value in given.items() if value}

    def choose(self, option: str, value: Any) -> None:
        """Overrule one option. Columns belong to a part and a format, so they go with those."""
        self.options[option] = value
        if option in ("part", "format", "encoding"):
            self.forget_roles()

    def forget_roles(self) -> None:
        """Leave every column to detection."""
        self.roles, self.read_as = {}, formats.ReadAs()

    def give_role(self, column: str, role: str | None) -> None:
        """Change one column's role, and no other's unless it held a role that only one can."""
        shown = self.read_as.columns | self.roles
        # To the reader, naming one column of such a role means naming them all.
        shared = {shown.get(column), role}.intersection(_SHARED_ROLES)
        self.roles |= {name: held for name, held in shown.items() if held in shared}
        if role not in _SHARED_ROLES:
            self.roles |= {name: "meta" for name, held in self.roles.items() if held == role}
        if role:
            self.roles[column] = role
        else:
            self.roles.pop(column, None)


@contextmanager
def on_disk(upload: Any) -> Iterator[Path]:
    """An uploaded file under its own name, for as long as the block lasts."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / (Path(upload.name).name or "upload")
        path.write_bytes(upload.getvalue())
        yield path


def choices_for(source: str) -> ReadingState:
    """Return this session's choices for the source of that key."""
    held: ReadingState | None = st.session_state.get("reading")
    if held is None or held.key != source:
        held = st.session_state["reading"] = ReadingState(source)
    return held


def read_and_explain(
    read: Callable[..., formats.Parsed], choices: ReadingState, *, pasted: bool = False
) -> formats.Parsed | None:
    """Show how `read(**arguments)` went, and fold the choices away unless there is a question.

    Returns None while there is a question or an error.
    """
    parsed, part, said = None, st.container(), st.container(gap="xsmall")
    with said:
        try:
            parsed = _read_a_part(read, choices)
            choices.read_as = parsed.read_as
            st.html(read_as_html(parsed.read_as, pasted=pasted))
            show_remarks(parsed.warnings, [row.model_dump() for row in parsed.skipped])
        except (ColumnsNeededError, GroupingNeededError) as error:
            _ask(error, choices)
        except InputError as error:
            show_error(str(error))
    if choices.parts:
        with part:
            _option("It has several parts. Which one?", "part", choices.parts, choices, width=420)
    with st.expander("Change how it is read", expanded=choices.asked):
        # The fields of a text layout are fixed by it, and are no columns of the file.
        if choices.read_as.format not in (layout.format for layout in TEXT_LAYOUTS):
            _columns(choices)
        _options(choices, pasted)
        if choices.roles:
            st.button("Detect the columns again", on_click=choices.forget_roles)
    return parsed


def _read_a_part(read: Callable[..., formats.Parsed], choices: ReadingState) -> formats.Parsed:
    try:
        return read(**choices.arguments())
    except PartNeededError as error:
        if choices.options.get("part"):
            raise
        choices.parts, choices.options["part"] = error.parts, error.parts[0]
        return read(**choices.arguments())


def _ask(error: ColumnsNeededError | GroupingNeededError, choices: ReadingState) -> None:
    choices.asked = True
    if not choices.read_as.columns:
        clear = error.roles if isinstance(error, ColumnsNeededError) else {}
        columns = {name: clear.get(name, "") for name in error.header if name}
        choices.read_as = formats.ReadAs(columns=columns)
    problem = plain(error.problem[:1].upper() + error.problem[1:]).removesuffix("\\.")
    if isinstance(error, GroupingNeededError):
        fix = "Mark each column that tells dialogues apart as **Dialogue id**, or pick a grouping"
        st.info(f"{problem}. {fix}.")
    else:
        st.info(f"{problem}. Say below what the columns hold.")
        st.html(table_html(error.header, ([cell[:120] for cell in row] for row in error.rows[:3])))


def _role_label(role: str) -> str:
    return _ROLE_LABELS.get(role, role.replace("_", " ").capitalize())


def _widget(name: str, value: Any, change: Callable[[Any], None]) -> Any:
    """The arguments of a widget that shows `value`, and hands a new one to `change`."""
    key = f"reading-{name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(st.session_state[key])}


def _columns(choices: ReadingState) -> None:
    shown = choices.read_as.columns | choices.roles
    # The reader lists overruled columns last, but a menu must stay where it was.
    choices.order |= dict.fromkeys(shown)
    with st.container(horizontal=True):
        for column in filter(shown.__contains__, choices.order):
            role = shown[column] or None
            st.selectbox(
                plain(column),
                list(dict.fromkeys([*formats.COLUMN_ROLES, *filter(None, [role])])),
                index=None if role is None else 0,
                format_func=_role_label,
                placeholder="Detect it",
                width=200,
                **_widget(f"column-{column}", role, partial(choices.give_role, column)),
            )


def _option(
    label: str, name: str, offered: Sequence[str], choices: ReadingState, **more: Any
) -> None:
    value = choices.options.get(name)
    st.selectbox(
        label,
        list(dict.fromkeys([*offered, *filter(None, [value])])),
        index=None,
        placeholder="Detect it",
        **_widget(name, value, partial(choices.choose, name)),
        **more,
    )


def _options(choices: ReadingState, pasted: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _option("Format", "format", [*formats.FORMATS], choices, format_func=formats.FORMATS.get)
        groupings = formats.GROUPINGS
        _option("Grouping", "grouping", [*groupings], choices, format_func=groupings.get)
        if not pasted:
            _option("Encoding", "encoding", _ENCODINGS, choices, accept_new_options=True, width=160)
        st.multiselect(
            "Also keep",
            formats.KEEPABLE,
            format_func=str.capitalize,
            placeholder="Nothing more",
            **_widget("keep", choices.options.get("keep", []), partial(choices.choose, "keep")),
        )


def read_as_html(read_as: formats.ReadAs, *, pasted: bool = False) -> Html:
    """Draw the format, the encoding, the grouping, each column's role and what was left out."""
    by_role: dict[str, list[str]] = {}
    for column, role in sorted(read_as.columns.items(), key=lambda each: each[1] == "meta"):
        by_role.setdefault(role, []).append(column)
    columns = [
        tag("span", "co-role", f"{_role_label(role)} ", *map(badge, names))
        for role, names in by_role.items()
    ]
    grouping = formats.GROUPINGS.get(read_as.grouping or "", read_as.grouping or "")
    left_out = ", ".join(f"{what} ({amount:,})" for what, amount in read_as.left_out.items())
    facts = {
        "Format": formats.FORMATS.get(read_as.format),
        "Encoding": None if pasted else read_as.encoding,
        "Columns": join(columns),
        "Grouping": grouping[:1].upper() + grouping[1:],
        "Left out": left_out[:1].upper() + left_out[1:] or "Nothing",
    }
    rows = (join([tag("dt", "", k), tag("dd", "", fact)]) for k, fact in facts.items() if fact)
    return tag("dl", "co-facts", *rows)


def show_remarks(warnings: Sequence[str], skipped: Sequence[Mapping[str, str]]) -> None:
    """Show a reading's warnings, and the rows that it could not read."""
    for warning in warnings:
        st.warning(error_markdown(warning))
    if skipped:
        with st.expander(
            f"{count(len(skipped), 'row')} could not be read", icon=":material/warning:"
        ):
            rows = ((row["place"], row["reason"]) for row in skipped[:_MOST_SKIPPED])
            st.html(table_html(("Where", "Why"), rows))
