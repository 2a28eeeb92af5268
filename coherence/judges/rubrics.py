"""Turns a rubric into a chat judge's prompt, and finds the score in the model's answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from coherence.backends.reply_prompts import next_speaker
from coherence.judges.judge import ReplyInContext, ReplyPair, WholeDialogue
from coherence.records.errors import InputError
from coherence.records.texts import within_limit

RUBRICS = {
    "suits": (
        "How well does the reply suit the dialogue? Score it from 1 to 5.\n"
        "1: It makes no sense here, or is too garbled to follow.\n"
        "2: It touches the topic, but does not answer what was said.\n"
        "3: It could be said here, but is vague or partly at odds with the dialogue.\n"
        "4: It suits the dialogue, with a small flaw.\n"
        "5: It is just what a person might say next.\n"
        "Length alone makes a reply neither better nor worse."
    ),
    "sensible": "Does the reply make sense as the next turn of the dialogue, yes or no?",
    "dialogue": (
        "How good a partner is this speaker, over the whole dialogue? Score them from 1 to 5, "
        "where 1 means that they make no sense, and 5 that they could be an attentive person."
    ),
    "correct": (
        "Does the reply answer the last question as one of the references does, yes or no? "
        "Other words with the same meaning will do."
    ),
}
"""The built-in rubrics, by name."""
DEFAULT_RUBRIC = "suits"

_HIGHEST = 10
_SCALE = re.compile(r"\bfrom (\d+)(?: ?\([^)]{0,80}\))? to (\d+)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\byes\W? or \W?no\b", re.IGNORECASE)
_MENTIONED_SCALE = re.compile(
    r"(?<![\d.])\d{1,2}(?: to |[-–])\d{1,2}\b|(?:out of|/) ?\d{1,2}\b|\b\d{1,2}-point"
)
_LABEL = r"\b(?:score|rating|answer|verdict)(?: is| of)?[^\w-]{1,8}"


@dataclass(frozen=True)
class Choices:
    """The answers that a judge may give, each with its value."""

    values: Mapping[str, float]
    request: str
    """How a prompt asks for one."""

    def find(self, text: str) -> re.Match[str] | None:
        """Find the answer that a text labels as such, begins with, or alone contains."""
        numeric = all(map(str.isdecimal, self.values))
        word = r"(?<![\w.])(-?\d+(?:\.\d+)?)" if numeric else rf"\b({'|'.join(self.values)})"
        word += r"(?!\w)"
        bare = _MENTIONED_SCALE.sub(lambda mention: " " * len(mention[0]), text)
        every = list(re.finditer(word, bare, re.IGNORECASE))
        opening = re.match(rf"[^\w-]*{word}", bare, re.IGNORECASE)
        labelled = list(re.finditer(_LABEL + word, bare, re.IGNORECASE))
        # What begins a numbered list is no score.
        if opening and not re.search(r"^\W*2[.)] ", bare[opening.end() :], re.MULTILINE):
            return opening
        if labelled:
            return labelled[-1]
        return every[0] if len({each[1].lower() for each in every}) == 1 else None

    def value_of(self, answer: str) -> float | None:
        """Return an answer's value. A number may lie between two points of the scale."""
        if answer.lower() in self.values:
            return self.values[answer.lower()]
        within = min(self.values.values()) <= float(answer) <= max(self.values.values())
        return float(answer) if within else None


_SIDES = Choices({"first": 1.0, "second": 0.0, "tie": 0.5}, "first, second or tie")


class Rubric:
    """What a chat judge is asked about each reply, in the user's own words.

    Args:
        text: A built-in rubric's name, or words that include 'from 1 to 5', 'yes or no' or, for
            pairs, 'first or second'. If they include 'reference', the judge is shown those.
    """

    def __init__(self, text: str | None = None) -> None:
        text = within_limit("guidelines", text or DEFAULT_RUBRIC).replace("\r\n", "\n")
        self.text = RUBRICS.get(text, text)
        self.needs_references = bool(re.search(r"\breferences?\b", self.text, re.IGNORECASE))
        self.choices = _choices(self.text)

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest score. No is 0, and yes is 1."""
        return min(self.choices.values.values()), max(self.choices.values.values())

    def choices_for(self, item: ReplyInContext) -> Choices:
        """Return the answers that may be given about a reply, or about a pair."""
        if self.choices is _SIDES and not isinstance(item, ReplyPair):
            raise InputError(
                "The rubric asks for the first or second reply, but each is scored alone here. "
                "Write 'from 1 to 5' or 'yes or no' in its place."
            )
        return _SIDES if isinstance(item, ReplyPair) else self.choices

    def prompt(self, item: ReplyInContext, *, reason: bool, skipped_turns: int = 0) -> str:
        """Write the request. The answer comes before any reason, so its probabilities vary."""
        speaker = next_speaker(item.context)
        turns = [f"{turn.speaker}: {turn.text}" for turn in item.context[skipped_turns:]]
        replies, task = {"Reply": item.reply}, self.text
        if isinstance(item, ReplyPair):
            replies = {"First reply": item.reply, "Second reply": item.second}
            if self.choices is not _SIDES:
                task = f"Each reply is judged by this rubric:\n{task}\n\nWhich reply does better?"
        elif isinstance(item, WholeDialogue):
            replies, task = {}, f"Judge the speaker called {item.speaker}.\n{task}"
        parts = {"Dialogue": turns}
        parts |= {title: [f"{speaker}: {text or '(nothing)'}"] for title, text in replies.items()}
        if self.needs_references:
            parts["References"] = [f"{speaker}: {text}" for text in item.references]
        shown = ("\n".join([f"{title}:", *map(_indented, lines)]) for title, lines in parts.items())
        ending = ", and then give your reason in one sentence." if reason else "."
        return "\n\n".join([*shown, task, f"Answer with {self.choices_for(item).request}{ending}"])


def _indented(text: str) -> str:
    """Further lines of a turn are indented, so that none can pass for a part of the prompt."""
    return "\n    ".join(text.splitlines())


def _choices(text: str) -> Choices:
    if "first or second" in text:
        return _SIDES
    if scale := _SCALE.search(text):
        lowest, highest = int(scale[1][:9]), int(scale[2][:9])
        if not lowest < highest <= _HIGHEST:
            raise InputError(
                f"The rubric asks for a score '{scale[0]}'. Choose a scale that rises, and ends at "
                f"{_HIGHEST} or below, such as 'from 1 to 5'."
            )
        points = {str(point): float(point) for point in range(lowest, highest + 1)}
        return Choices(points, f"one whole number from {lowest} to {highest}")
    if _YES_OR_NO.search(text):
        return Choices({"yes": 1.0, "no": 0.0}, "yes or no")
    raise InputError(
        "The rubric does not say how to answer. Write 'from 1 to 5' or 'yes or no' in it, or name "
        f"a built-in rubric: {', '.join(RUBRICS)}."
    )
