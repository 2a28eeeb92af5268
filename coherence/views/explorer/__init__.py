"""The explorer: a table of examples, its slices, and one example in full. See README.md."""

from pathlib import Path

from coherence.views.markup import SCRIPTS

_OWN = ("listing.js", "table.js", "slices.js", "example.js", "explorer.js", "explorer.css")
FILES = (SCRIPTS / "board.js", SCRIPTS / "board.css", *(Path(__file__).parent / n for n in _OWN))
"""Its classic scripts, which follow dom.js in one scope, and its style sheets."""
