"""The interface through which anything is shown in the explorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar

from coherence import registry
from coherence.evaluation.example_table import ExampleTable, Outcome
from coherence.records.datasets import Dataset
from coherence.records.errors import NotFoundError
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block

Address = Mapping[str, str]
"""Parameters of a URL."""


@dataclass(frozen=True)
class Action:
    """A button on an open example. It has one of `do`, `sets` and `link`."""

    label: str
    do: Callable[[str], str | None] | None = None
    """Given the answer to `asks`. It may return an address in the app to go to."""
    sets: Address | None = None
    """Changes the address, so that the example is drawn another way."""
    link: str = ""
    """An address in the app, such as 'curate?set=1'."""
    asks: str = ""
    """A question that the person answers in a line of text before `do` is called."""
    group: str = ""
    """Neighbours with the same group stand together, after this word."""
    pressed: bool | None = None
    help: str = ""
    plays: bool = False
    """Its group gets a Play button, which presses each of them in turn."""


class Examples(ABC):
    """A table of examples, and the drawing of each. It is made anew for every request, so making
    one must be cheap: the explorer keeps the table for as long as `version` stays the same."""

    dataset: Dataset
    version: str
    drawn_by: ClassVar[tuple[str, ...]] = ()
    """The parameters of the address that `draw` and `actions` read."""
    narrowed_by: ClassVar[tuple[str, ...]] = ()
    """The parameters of the address that `narrowed` reads."""
    part_columns: ClassVar[Mapping[str, str]] = {}
    """The labels of the columns of `parts`, by key."""

    @abstractmethod
    def table(self) -> ExampleTable:
        """Make the table. The explorer adds the tags and topics."""

    @abstractmethod
    def draw(self, key: str, address: Address) -> list[Block]:
        """Draw the row with this key, as markup and boards."""

    def pinned(self, key: str, address: Address) -> list[Block]:
        """Draw the row for a pin, which others will see."""
        return self.draw(key, address)

    def actions(self, key: str, address: Address) -> list[Action]:
        """What the acting person can do with the row, besides tagging it and writing a note."""
        return []

    def narrowed(self, address: Address) -> tuple[str, Callable[[Outcome], bool]]:
        """A filter that a chart's mark has put in the address: its label, and its test."""
        return "", lambda _: True

    def other_marks(self) -> Mapping[str, Sequence[str]]:
        """By item, the names of the marks that people have made through `actions`."""
        return {}

    def parts(self) -> ExampleTable | None:
        """A table of smaller things to slice, such as the links between turns. Each of its rows
        has the key of its example, and its columns' keys differ from those of `table`."""
        return None


def open_examples(workspace: Workspace, source: str, choice: Address) -> Examples:
    """Open a source of examples: 'runs', or one that a feature names in `example_sources`.

    Args:
        choice: Which of the source's examples, such as {"runs": "3,4"}.
    """
    workspace.actor.require("see results", "viewer")
    sources = registry.merged("example_sources")
    sources["runs"] = "coherence.views.explorer.runs:open_runs"
    if source not in sources:
        raise NotFoundError("source of examples", source, sources)
    found: Examples = resolve_name(sources[source])(workspace, choice)
    found.version = repr((source, dict(choice), found.version))
    return found
