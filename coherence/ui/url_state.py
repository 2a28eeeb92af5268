"""The selection lives in the URL, by stable id, so a reload or a link keeps the place.

Each widget here shows what the URL says, and writes the URL when it is changed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from coherence.views.text import plain

_OWN = "place.own"
_UNMET = "place.unmet"


def get(parameter: str, default: str = "") -> str:
    """Return a URL parameter's value."""
    return st.query_params.get(parameter, default)


def ids_in(text: str) -> list[int]:
    """The ids in a list separated by commas."""
    return [int(part) for part in text.split(",") if part.isdecimal() and len(part) < 10]


def number(parameter: str) -> int | None:
    """Return a URL parameter's value as an id or a number, if it is one."""
    return next(iter(ids_in(get(parameter))), None)


def put(**values: object) -> None:
    """Set parameters. None removes one, or all that begin with a name that ends in a dot."""
    prefixes = tuple(name for name in values if name.endswith("."))
    begun = dict.fromkeys(name for name in st.query_params if name.startswith(prefixes))
    for parameter, value in (begun | values).items():
        st.session_state.setdefault(_OWN, {})[parameter] = str(value)
        if value is None:
            st.query_params.pop(parameter, None)
        elif st.query_params.get(parameter) != str(value):
            st.query_params[parameter] = str(value)


def button(label: str, place: Mapping[str, object], **settings: Any) -> None:
    """Show a button that sets these parameters. `settings` go to Streamlit's button."""
    st.button(label, on_click=put, kwargs=dict(place), **settings)


def is_from_link(parameter: str) -> bool:
    """Whether a link gave the value. One that this session set lapses when another choice rules
    it out, but one from a link was asked for, and is not replaced in silence."""
    return get(parameter) not in ("", st.session_state.get(_OWN, {}).get(parameter))


def note_unmet(label: str, parameter: str, instead: str) -> None:
    """If a link gave `parameter`, tell the user that its value is not offered.

    Args:
        label: The name on screen of the choice that the parameter makes.
        instead: A sentence that says what happens instead.
    """
    if is_from_link(parameter):
        said = f"This link asks for something under **{label}** that is not offered here."
        st.session_state.setdefault(_UNMET, []).append(f"{said} {instead}")


def take_unmet() -> list[str]:
    """Return, in Markdown, what a link asked for that was not on offer, and forget it."""
    unmet: list[str] = st.session_state.pop(_UNMET, [])
    return unmet


def _bound(parameter: str, value: object, resets: Sequence[str]) -> dict[str, Any]:
    key = f"place-{parameter}"
    st.session_state[key] = value

    def write() -> None:
        chosen = st.session_state[key]
        text = ",".join(chosen) if isinstance(chosen, list) else chosen
        put(**dict.fromkeys(resets), **{parameter: text})

    return {"key": key, "on_change": write}


def choose(
    label: str,
    parameter: str,
    options: Mapping[str, str],
    *,
    default: str | None = None,
    resets: Sequence[str] = (),
    widget: Callable[..., Any] | None = None,
    **settings: Any,
) -> str:
    """Let the person choose one option, kept in a URL parameter, and return its id.

    Args:
        options: Labels by id.
        resets: Parameters that depend on this choice, and are cleared when it changes.
        widget: The Streamlit widget, which is given `settings`. By default, a select box.
    """
    wanted = (get(parameter), default, next(iter(options)))
    chosen = next(option for option in wanted if option is not None and option in options)
    if chosen != wanted[0]:
        note_unmet(label, parameter, f"You see “{plain(options[chosen])}” instead.")
    put(**{parameter: chosen})
    bound = _bound(parameter, chosen, resets)
    draw: Callable[..., Any] = widget or st.selectbox
    draw(label, list(options), format_func=options.get, **bound, **settings)
    return chosen


def view(
    options: Mapping[str, str],
    parameter: str = "view",
    *,
    default: str | None = None,
    resets: Sequence[str] = (),
) -> str:
    """Show tabs, and return the chosen one's id. Labels are Markdown."""
    tabs = partial(st.segmented_control, required=True, label_visibility="collapsed")
    return choose("View", parameter, options, default=default, resets=resets, widget=tabs)


def choose_many(
    label: str,
    parameter: str,
    options: Mapping[str, str],
    *,
    default: Sequence[str] = (),
    resets: Sequence[str] = (),
    **settings: Any,
) -> list[str]:
    """Choose several ids, none of which may hold a comma."""
    wanted = get(parameter).split(",") if parameter in st.query_params else default
    chosen = [option for option in dict.fromkeys(wanted) if option in options]
    chosen = chosen[: settings.get("max_selections")]
    if set(get(parameter).split(",")) - set(chosen):
        note_unmet(label, parameter, "It is left out.")
    if chosen:
        put(**{parameter: ",".join(chosen)})
    bound = _bound(parameter, chosen, resets)
    st.multiselect(label, list(options), format_func=options.__getitem__, **bound, **settings)
    return chosen


def text(
    label: str, parameter: str, *, default: str = "", resets: Sequence[str] = (), **settings: Any
) -> str:
    """Show a text box whose value is kept in a URL parameter, and return the value."""
    value = get(parameter, default)
    # Setting the widget's state, as the others do, would wipe half-typed text at every redraw.
    key = f"place-{parameter}-{value}"

    def write() -> None:
        put(**dict.fromkeys(resets), **{parameter: st.session_state[key]})

    st.text_input(label, value, key=key, on_change=write, **settings)
    return value
