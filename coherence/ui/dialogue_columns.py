"""The board: a dialogue in several orders, with lines that join each turn across them."""

from pathlib import Path

from coherence.records.jobs import Json
from coherence.ui.components import component
from coherence.views.markup import SCRIPTS

_FILES = (
    SCRIPTS / "board.css",
    SCRIPTS / "board.js",
    Path(__file__).with_name("dialogue_columns.js"),
)


def board(data: Json, key: str) -> None:
    """Show a dialogue in several orders, with lines that join each turn. See `board_data`."""
    component("board", *_FILES)(data=data, key=f"board-{key}")
