"""Escaping users' text for HTML, Markdown and Plotly."""

import html
import re

_JOINER = "\u2060"
_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Emoji codes, bare addresses and arrows are replaced after escapes are read; an invisible
# character inside them is the only way to stop that.
_REPLACED_LATE = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)


def escape(text: object) -> str:
    """Escape text for HTML content and attributes."""
    return html.escape(str(text))


def plain(text: object) -> str:
    """Escape text for anything that Streamlit reads as Markdown: labels, captions and alerts."""
    return _PUNCTUATION.sub(r"\\\1", _REPLACED_LATE.sub(_JOINER, " ".join(str(text).split())))


def error_markdown(text: str) -> str:
    """Turn an error's message into Markdown: `commands` become code, and all else is escaped."""
    parts = re.split(r"(`[^`\n]+`)", text)
    return " ".join(part if k % 2 else plain(part) for k, part in enumerate(parts)).strip()


def chart_text(text: object) -> str:
    """Escape text for Plotly, which reads tags, entities, %{templates} and $formulae$."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
