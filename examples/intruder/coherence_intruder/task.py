"""The task `intruder`: one turn is replaced by a turn of another dialogue. Which?"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pydantic import Field

from coherence import (
    Case,
    Dialogue,
    InputError,
    Loaded,
    Record,
    SystemSpec,
    Task,
    Turn,
    load_object,
    seeded,
)
from coherence.analysis.metric import ratio
from coherence_intruder.systems import Middle, OddOneOut


class Settings(Record):
    min_turns: int = Field(
        default=3, ge=2, title="Fewest turns", description="Shorter dialogues are left out."
    )


class Puzzle(Case):
    turns: tuple[Turn, ...]
    true_place: int


class Guess(Record):
    place: int


class Finder(Protocol):
    def find(self, turns: Sequence[Turn]) -> int:
        """The intruder's place, counted from 1."""


BASELINES: dict[str, Finder] = {"middle": Middle(), "odd-one-out": OddOneOut()}


class Intruder(Task[Settings, Puzzle, Guess, Finder]):
    name = "intruder"
    title = "Intruder"
    action = "looked for the one turn that came from another dialogue"
    version = 1
    kinds = ("dialogues",)
    metrics = (
        ratio("accuracy", "Accuracy", "right", "items", description="The intruder was found."),
    )
    builtins = {  # noqa: RUF012
        "odd-one-out": "Picks the turn that shares least of its words with the others.",
        "middle": "Always picks the middle turn.",
    }
    baselines = tuple(BASELINES)
    prediction_keys = ("place",)
    predictions_help = "Each line has an `id` and a `place`: the intruder's number, from 1."
    presentation_settings = ("min_turns",)
    settings_type = Settings
    case_type = Puzzle
    output_type = Guess

    def cases(
        self, items: Sequence[Dialogue], settings: Settings, seed: int, lookup: object
    ) -> list[Puzzle]:
        if len(items) < 2:
            raise InputError("An intruder comes from another dialogue. Give at least two.")
        puzzles = []
        for number, dialogue in enumerate(items):
            if len(dialogue.turns) < settings.min_turns:
                continue
            draw, turns = seeded(seed, dialogue.id), list(dialogue.turns)
            # Intruders come from earlier dialogues, so a limit changes no case.
            other = items[draw.randrange(number) if number else 1]
            k = draw.randrange(len(turns))
            turns[k] = Turn(speaker=turns[k].speaker, text=draw.choice(other.turns).text)
            cluster = dialogue.group or dialogue.id
            puzzles.append(
                Puzzle(id=dialogue.id, cluster=cluster, turns=tuple(turns), true_place=k + 1)
            )
        return puzzles

    def load(self, spec: SystemSpec, settings: Settings) -> Loaded[Finder]:
        if spec.kind == "builtin":
            return Loaded(BASELINES[spec.target], batch_size=500)
        if spec.kind == "py":
            return Loaded(load_object(spec.target, "find"))
        raise InputError(
            f"'{spec.text}' cannot find intruders. Choose {', '.join(BASELINES)}, or give an "
            "object with a method `find` as py:MODULE:NAME."
        )

    def predict(
        self, system: Finder, cases: Sequence[Puzzle], settings: Settings, seed: int
    ) -> list[Guess]:
        return [Guess(place=system.find(case.turns)) for case in cases]

    def stats(self, case: Puzzle, output: Guess | None) -> dict[str, float]:
        return {"right": float(output is not None and output.place == case.true_place), "items": 1}

    def rows(self, case: Puzzle, output: Guess | None) -> list[dict[str, Any]]:
        guess = output.model_dump() if output else {}
        return [case.model_dump(mode="json", exclude={"cluster"}) | guess]

    def predicted(
        self, case: Puzzle, predictions: Mapping[str, dict[str, Any]], settings: Settings
    ) -> Guess | None:
        row = predictions.get(case.id, {})
        if (place := row.get("place")) in (None, ""):
            return None
        # A spreadsheet gives numbers as text.
        if str(row.get("true_place", case.true_place)) != str(case.true_place):
            raise ValueError("its intruder is elsewhere. Give the seed of the run that made it")
        if not str(place).isdecimal():
            raise ValueError("'place' must be a whole number from 1")
        return Guess(place=int(place))


TASK = Intruder()
