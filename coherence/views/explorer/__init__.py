"""The explorer: a table of examples, its slices, and one example in full. See README.md."""

from pathlib import Path

from coherence.views.markup import SCRIPTS

_SCRIPTS = ("listing", "menus", "marks", "table", "slices", "example", "explorer")
FILES = (
    SCRIPTS / "board.js",
    SCRIPTS / "board.css",
    *(Path(__file__).with_name(f"{name}.js") for name in _SCRIPTS),
    Path(__file__).with_name("explorer.css"),
)
"""Its classic scripts, which follow dom.js in one scope, and its style sheets."""
