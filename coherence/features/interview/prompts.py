"""What a model is asked when it gives a hint or rewrites a question, and how its reply is read."""

import re
from collections.abc import Iterable

from coherence.backends.prompts import fill
from coherence.backends.replies import without_reasoning
from coherence.features.interview.references import abstains, target_answer
from coherence.features.interview.requests import HintRequest, Pair
from coherence.features.interview.transcript import FAULTS
from coherence.records.items import Conversation

_EARLIER_TURNS = 4
_LABEL = re.compile(r"^\W*(?:\w+ ){0,2}(?:hint|question|rewrite)\W*:\W*", re.IGNORECASE)


def _lines(pairs: Iterable[Pair]) -> str:
    return "".join(f"Question: {asked}\nAnswer: {given}\n" for asked, given in pairs)


def hint_prompt(template: str, request: HintRequest) -> str:
    conversation, tries = request.conversation, len(request.attempts)
    reference = target_answer(conversation, request.exchange).text
    return fill(
        template,
        passage=conversation.passage,
        history=_lines(request.history[:-tries][-_EARLIER_TURNS:]),
        attempts=_lines(request.history[-tries:]),
        question=request.exchange.question,
        reference="The passage does not say." if abstains(conversation, reference) else reference,
        rejected="".join(
            f"This draft {FAULTS[each.fault]}, so write another: {each.hint.text}\n"
            for each in request.rejected
        ),
    )


def rewrite_prompt(template: str, conversation: Conversation, index: int) -> str:
    """The history is the reference one, which is what the question's author had seen."""
    earlier = conversation.exchanges[:index][-_EARLIER_TURNS:]
    return fill(
        template,
        title=", ".join(filter(None, (conversation.title, conversation.section))),
        history=_lines((each.question, each.answer.text) for each in earlier),
        question=conversation.exchanges[index].question,
    )


def extract_question(reply: str) -> str:
    """The first line that asks something, or else the first, without a label or quotation marks."""
    lines = [line.strip() for line in without_reasoning(reply).splitlines() if line.strip()]
    line = _LABEL.sub("", next((each for each in lines if "?" in each), "".join(lines[:1])))
    line = line[: line.rindex("?") + 1] if "?" in line else line
    return line.strip("*").removeprefix('"' * (line.count('"') % 2)).strip()
