"""Scripts that run in the browser: custom components, and the guard against double clicks."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from coherence.views.markup import SCRIPTS, stylesheet

_CLICKS = Path(__file__).with_name("clicks.js").read_text(encoding="utf-8")
_NO_ROOM = "<style>.stElementContainer:has(.co-script) { display: none; }</style>"
_SHARED = (SCRIPTS / "dom.js", *map(Path(__file__).with_name, ("idle.js", "routes.js")))


@cache
def _joined(paths: tuple[Path, ...]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def component(name: str, *files: Path) -> Any:
    """The function that mounts a component. Its scripts share one scope, after the shared ones;
    the last has the default export. Nothing is sanitised, so text goes in through `el`."""
    scripts = (*_SHARED, *(path for path in files if path.suffix == ".js"))
    styles = tuple(path for path in files if path.suffix == ".css")
    return st.components.v2.component(
        f"coherence_{name}",
        html='<div class="root">\n</div>',
        js=_joined(scripts),
        css=stylesheet() + _joined(styles),
    )


def guard_clicks() -> None:
    """Add the script that makes a click act once, and on what the screen shows."""
    run_script(_CLICKS)


def run_script(code: str) -> None:
    """Run our own JavaScript in the page, taking no room there. It must hold nobody's text."""
    markup = f'<div class="co-script"></div>{_NO_ROOM}<script>{code}</script>'
    st.html(markup, unsafe_allow_javascript=True)
