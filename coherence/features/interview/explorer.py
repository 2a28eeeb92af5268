"""Conversations in the explorer: a strip of their questions, overruling, and taking over."""

from collections.abc import Iterator
from functools import cached_property, partial

from coherence.evaluation.example_table import STRIP, Outcome
from coherence.features.interview import jobs, review
from coherence.features.interview.records import AttemptIndex, QaCase, Transcript
from coherence.features.interview.task import INTERVIEW
from coherence.records.items import Conversation
from coherence.records.jobs import Json, Run, Stats
from coherence.views import numbers
from coherence.views.blocks import Block, html_block
from coherence.views.explorer.examples import Action, Address
from coherence.views.explorer.runs import Part, RunExamples
from coherence.views.markup import tag

_ERRORS = ("never", "abstained")
_KINDS = ("span", "yesno", "unanswerable")


class Conversations(RunExamples):
    """The examples of `answer` and `interview`. One is right if all its questions are."""

    noun = "dialogue"
    columns = {"length": "Questions"}  # noqa: RUF012
    error_types = {key: review.OUTCOMES[key] for key in _ERRORS}  # noqa: RUF012
    flags = {key: name for key, name in review.OUTCOMES.items() if key not in _ERRORS}  # noqa: RUF012
    legend = {"r": "right at once", "s": "right after a hint", "w": "never right"}  # noqa: RUF012
    drawn_by = ("question", "show", "of")
    part_noun, part_metric = "question", "Questions answered rightly"
    part_columns = {"question.kind": "Kind of question", "question.turn": "Turn of the question"}  # noqa: RUF012

    @cached_property
    def labels(self) -> dict[int, str]:
        return review.labels_by_id(self.runs)

    def title(self, case: QaCase, item: Conversation) -> str:
        return " · ".join(filter(None, (item.title, item.section))) or item.passage

    def values(self, case: QaCase, item: Conversation) -> Json:
        return {"length": len(item.exchanges)}

    def outcome(
        self, case: QaCase, output: Transcript | None, item: Conversation, stats: Stats
    ) -> Outcome:
        outcomes = review.outcomes_of(case, output)
        right, every = tuple("right" in each for each in outcomes), set().union(*outcomes)
        states = (
            "right" if "first" in o else "shifted" if "right" in o else "wrong" for o in outcomes
        )
        return Outcome(
            right=all(right),
            glance=f"{sum(right)} of {len(right)}",
            strip="".join(STRIP[state] for state in states),
            errors=tuple(key for key in self.error_types if key in every),
            flags=tuple(key for key in self.flags if key in every),
            answer=right,
        )

    def parts_of(self, case: QaCase, output: Transcript | None, item: Conversation) -> list[Part]:
        parts = []
        for turn, found in enumerate(review.outcomes_of(case, output), 1):
            kind = next(review.OUTCOMES[kind] for kind in _KINDS if kind in found)
            parts.append(({"question.kind": kind, "question.turn": turn}, "right" in found))
        return parts

    def other_marks(self) -> dict[str, list[str]]:
        overruled = (key for run in self.runs for key in review.overruled(self.workspace, run))
        return {key: ["Overruled"] for key in overruled}

    def options(self, key: str, address: Address) -> Json:
        return {"question": self._questions(key, address)[1]}

    def edit_options(self, original: Conversation, item: Conversation) -> Json:
        new = (k for k, each in enumerate(item.exchanges) if each not in original.exchanges)
        return {"question": next(new, 0)}

    def draw(self, key: str, address: Address) -> list[Block]:
        blocks = super().draw(key, address)
        for run in self.runs:
            if ruled := review.success_after_overruling(self.workspace, run):
                said = f"{self.labels[run.id]}, with overruled verdicts: {numbers.figure(ruled)}"
                blocks.append(html_block(tag("p", "co-muted", said)))
        return blocks

    def actions(self, key: str, address: Address) -> list[Action]:
        questions, focus = self._questions(key, address)
        found = [
            Action(n, sets={"question": n}, group="Question", pressed=k == focus, plays=True)
            for k, n in ((k, str(k + 1)) for k in questions)
        ]
        for run in self.runs if self.workspace.actor.role == "owner" else ():
            found += self._rulings(run, key, focus)
        return found + super().actions(key, address)

    def _questions(self, key: str, address: Address) -> tuple[list[int], int]:
        """The questions that pass the filter, or else all, and the one in focus. Both from 0."""
        found = self.results(key)
        asked = [each for each in found if str(each[1].id) == address.get("of")] or found
        outcomes = [review.outcomes_of(*INTERVIEW.unpack(result)) for _, _, result in asked]
        show, by_question = address.get("show", ""), list(zip(*outcomes, strict=True))
        show = "never" if show in ("wrong", "all-wrong") else show

        def passes(each: tuple[set[str], ...]) -> bool:
            if show == "disagree" or "-above-" in show or "-beats-" in show:
                return len({"right" in own for own in each}) > 1
            return any(show in own for own in each)

        every = range(len(by_question))
        questions = [k for k in every if passes(by_question[k])] or list(every)
        return questions, next(
            (k for k in questions if str(k + 1) == address.get("question")), questions[0]
        )

    def _rulings(self, run: Run, dialogue: str, focus: int) -> Iterator[Action]:
        replay = review.replay_of(self.workspace, run, dialogue)
        if run.spec.task != INTERVIEW.name or not (replay and replay.transcript):
            return
        group = f"Overrule {self.labels[run.id]}" if len(self.runs) > 1 else "Overrule"

        def overrule(place: AttemptIndex, overruled: bool, _: str) -> None:
            review.overrule_run(self.workspace, run, dialogue, place, overruled)

        def take_over(_: str) -> str:
            live = jobs.take_over(self.workspace, run, dialogue, focus)
            return f"interview?view=live&session={live.id}"

        for place, attempt in replay.transcript.attempts().items():
            if place.question == focus:
                yield Action(
                    f"Attempt {place.attempt + 1}",
                    partial(overrule, place, not attempt.overruled),
                    group=group,
                    pressed=attempt.overruled,
                    help=f"Call it {'wrong' if attempt.accepted else 'right'}. The first verdict "
                    "is kept beside yours, and both are counted.",
                )
        if jobs.can_take_over(run):
            hint = f"Go on live with {run.label}, from its first answer to this question."
            yield Action("Take over here", take_over, group=group, help=hint)
