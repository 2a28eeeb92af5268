"""The files that the official QuAC and CoQA scorers read. They hold first attempts."""

import json
from collections.abc import Iterable, Iterator

from coherence.features.interview.metrics import rounds_of
from coherence.features.interview.transcript import SystemAnswer, Transcript
from coherence.features.interview.words import tokens
from coherence.records.items import Conversation

_ConversationResult = tuple[Conversation, Transcript | None]


def _answers(result: _ConversationResult) -> Iterator[tuple[int, str, SystemAnswer]]:
    for turn, (exchange, each) in enumerate(rounds_of(*result), 1):
        if each.attempts:
            yield turn, exchange.id, each.attempts[0].reply


def quac_file(conversations: Iterable[_ConversationResult]) -> str:
    """The scorer requires dialogue acts, which only HAM predicts. Otherwise `followup` is
    'm', and `yesno` is 'x' unless the answer is the word yes or no."""
    acts: dict[tuple[str, ...], str] = {("yes",): "y", ("no",): "n"}
    lines = []
    for result in conversations:
        if answers := list(_answers(result)):
            line = {
                "qid": [key for _, key, _ in answers],
                "best_span_str": [reply.text for _, _, reply in answers],
                "yesno": [r.yesno or acts.get(tokens(r.text), "x") for _, _, r in answers],
                "followup": [reply.followup or "m" for _, _, reply in answers],
            }
            lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def coqa_file(conversations: Iterable[_ConversationResult]) -> str:
    rows = []
    for result in conversations:
        for turn, key, reply in _answers(result):
            own = key.rpartition("_q#")[2]
            number = int(own) if own.isdecimal() else turn
            rows.append({"id": result[0].id, "turn_id": number, "answer": reply.text})
    return json.dumps(rows, indent=1) + "\n"
