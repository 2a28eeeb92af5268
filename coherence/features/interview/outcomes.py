"""The outcomes by which a run's questions can be filtered."""

from collections.abc import Mapping, Sequence

from coherence.features.interview.metrics import rounds_of
from coherence.features.interview.references import abstains, question_kind, references
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.transcript import QaCase, Round, Transcript
from coherence.features.interview.verdicts import judge_answer
from coherence.records.items import Conversation, Exchange

OUTCOMES = {
    "all": "All questions",
    "first": "Right at once",
    "hinted": "Right after a hint",
    "never": "Never right",
    "abstained": "Abstained wrongly",
    "rejected": "A hint was turned down",
    "span": "Span questions",
    "yesno": "Yes or no questions",
    "unanswerable": "Unanswerable questions",
}
DIFFER = "differ"

Outcomes = Sequence[set[str]]
"""For each question of a dialogue, the outcomes that it has."""


def outcomes_of(case: QaCase, transcript: Transcript | None) -> Outcomes:
    conversation = case.conversation
    return [_outcomes(conversation, *each) for each in rounds_of(conversation, transcript)]


def questions_with(runs: Sequence[Mapping[str, Outcomes]], outcome: str) -> dict[str, list[int]]:
    """The questions that have this outcome in the first run, by dialogue. DIFFER finds those
    that only one of the first two runs got right."""

    def matches(dialogue: str, index: int) -> bool:
        own = runs[0][dialogue][index]
        if outcome != DIFFER:
            return outcome in own
        return dialogue in runs[1] and "right" in own ^ runs[1][dialogue][index]

    found = {key: [k for k in range(len(each)) if matches(key, k)] for key, each in runs[0].items()}
    return {key: questions for key, questions in found.items() if questions}


def _outcomes(conversation: Conversation, exchange: Exchange, round_: Round) -> set[str]:
    """Keys of OUTCOMES, with 'right' for any success. A plain answer has no verdict of its own,
    so it gets the one that an interview would give."""
    answered_at, first = round_.answered_at(), round_.attempts[0] if round_.attempts else None
    if first and first.right is None:
        accepted = references(conversation, exchange)
        answered_at = int(judge_answer(conversation, first.reply.text, accepted, InterviewSettings())[0])
    found = {"all", question_kind(conversation, exchange)}
    found |= {"right", "first" if answered_at == 1 else "hinted"} if answered_at else {"never"}
    if first and answered_at != 1 and abstains(conversation, first.reply.text):
        found.add("abstained")
    if any(attempt.rejected for attempt in round_.attempts):
        found.add("rejected")
    return found
