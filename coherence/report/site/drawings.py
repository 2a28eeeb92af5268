"""Draws examples in every way that their buttons offer, such as each step of a replay."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from coherence.evaluation.example_filter import SHOWS
from coherence.records.jobs import Json
from coherence.views.explorer.examples import Action, Address, Examples
from coherence.views.explorer.exploration import Exploration


def filters_by_example(exploration: Exploration) -> dict[str, list[Address]]:
    """By an example's key, the filters that list it and that may change which buttons it has."""
    found: dict[str, list[Address]] = defaultdict(list)
    if "show" in exploration.examples.drawn_by:
        for address in _filters(exploration):
            for row in exploration.rows(address):
                found[row.key].append(address)
    return found


def _filters(exploration: Exploration) -> Iterator[Address]:
    table = exploration.table
    systems = [system.key for system in table.systems]
    of_one = ("wrong", "right", *table.error_types, *table.flags)
    yield from ({"show": show, "of": of} for show in of_one for of in ("", *systems))
    between = {
        show.replace("A", first).replace("B", second)
        for show in set(SHOWS) - {"all", *of_one}
        for first in systems
        for second in systems
        if first != second
    }
    yield from ({"show": show, "of": ""} for show in sorted(between))


def example_drawings(examples: Examples, key: str, filters: Sequence[Address]) -> Json:
    """Draw one example.

    Returns:
        Its `buttons`; its `drawings`, one for each button, or else just one; and under `offered`,
        the places of the buttons that remain under each of the filters.
    """
    buttons = _buttons(examples, key, {})
    settings = [button.sets or {} for button in buttons]
    offered = {}
    for address in filters if buttons else ():
        remaining = [button.sets for button in _buttons(examples, key, address)]
        places = [k for k, sets in enumerate(settings) if sets in remaining]
        offered[f"{address['show']} {address['of']}"] = places
    return {
        "buttons": [vars(button) for button in buttons],
        "drawings": [
            [block.model_dump() for block in examples.draw(key, sets)] for sets in settings or [{}]
        ],
        "offered": offered,
    }


def _buttons(examples: Examples, key: str, address: Address) -> list[Action]:
    """The other actions change the workspace or lead into the app."""
    return [action for action in examples.actions(key, address) if action.sets]
