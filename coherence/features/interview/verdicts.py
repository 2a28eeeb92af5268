"""Has a judge decide whether an answer is right, in place of the rule of word F1."""

from collections.abc import Sequence

from coherence.backends.metering import UnansweredError
from coherence.features.interview.records import AnswerRequest, JudgeVerdict, SystemAnswer
from coherence.features.interview.scoring import abstains, references, tokens
from coherence.features.interview.settings import InterviewSettings, TaskSettings
from coherence.judges.judge import JudgeScore, ReplyInContext, share
from coherence.judges.loading import judge_label, load_judge, takes_rubric, uses
from coherence.judges.scoring import score_each
from coherence.records.errors import InputError
from coherence.records.items import Conversation, Turn

RUBRIC = "correct"
_EARLIER_QUESTIONS = 2

Answered = tuple[Conversation, AnswerRequest, SystemAnswer]


class AnswerJudge:
    """Takes an answer for right when a judge scores it above the middle of its scale."""

    def __init__(self, name: str, rubric: str | None, precision: str) -> None:
        rubric = rubric or (RUBRIC if takes_rubric(name) else None)
        self._judge = load_judge(name, rubric, precision)
        if not self._judge.needs_references:
            raise InputError(
                f"'{name}' does not read the references, so it cannot tell a right answer. Choose "
                "a chat model with a rubric that mentions them, or give your own judge "
                "`needs_references = True`."
            )
        self._label = judge_label(name)
        self.provenance = self._judge.provenance
        self.remote = uses(name, "openai") and "+" not in name

    def __call__(self, answered: Sequence[Answered]) -> list[SystemAnswer]:
        """Return the answers, with a verdict on each that is open to doubt."""
        answers = [answer for *_, answer in answered]
        doubtful = {k: item for k, each in enumerate(answered) if (item := _to_judge(*each))}
        found = score_each(self._judge, list(doubtful.values()))
        for k, (score, error) in zip(doubtful, found, strict=True):
            if isinstance(error, UnansweredError):
                raise error
            answers[k] = answers[k].model_copy(update={"judge": self._verdict(score, error)})
        return answers

    def _verdict(self, score: JudgeScore | None, error: str | None) -> JudgeVerdict:
        if score is None:
            return JudgeVerdict(by=self._label, reason=error or "")
        right = share(self._judge, score.score) > 0.5
        return JudgeVerdict(by=self._label, right=right, score=score.score, reason=score.reason)


def _to_judge(
    conversation: Conversation, request: AnswerRequest, answer: SystemAnswer
) -> ReplyInContext | None:
    """None where the rule cannot be wrong: an exact match, no answer, or none to be had."""
    index = request.place.question
    accepted = references(conversation, conversation.exchanges[index])
    spans = tuple(text for text in accepted if not abstains(conversation, text))
    is_blank = abstains(conversation, answer.text) or not answer.text.strip()
    if is_blank or not spans or tokens(answer.text) in map(tokens, spans):
        return None
    turns = []
    for each in conversation.exchanges[max(0, index - _EARLIER_QUESTIONS) : index + 1]:
        turns.append(Turn(speaker="Question", text=each.question))
        turns.append(Turn(speaker="Answer", text=each.answer.text))
    return ReplyInContext(context=tuple(turns[:-1]), reply=answer.text, references=spans)


def load_answer_judge(settings: TaskSettings) -> AnswerJudge | None:
    """Load the judge that the settings name, if there is one."""
    if isinstance(settings, InterviewSettings) and settings.judge:
        return AnswerJudge(settings.judge, settings.rubric, settings.precision)
    return None
