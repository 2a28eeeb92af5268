"""A small conversation, and answerers that follow a script."""

from coherence.analysis.intervals import estimates
from coherence.features.interview.batch import run_protocol
from coherence.features.interview.scoring import locate_answer
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.systems.basic import parse_answer
from coherence.features.interview.task import INTERVIEW, case_of
from coherence.records.items import Conversation, Exchange
from coherence.records.resources import DATA

PASSAGE = (
    "Edda Varga opened her bakery in London after the war. She sold rye bread and plum cakes. "
    "The shop closed in 1971, when a flood ruined the ovens."
)
NO = "CANNOTANSWER"


def conversation(*questions, passage=PASSAGE, style="quac", id="bakery"):
    """Each question is its text, the answer that the next builds on, and other references."""
    first = int(style == "coqa")
    exchanges = [
        Exchange(
            id=f"{id}_q#{number}",
            question=question,
            answer=locate_answer(passage, answers[0]),
            references=answers,
        )
        for number, (question, *answers) in enumerate(questions, first)
    ]
    return Conversation(id=id, style=style, passage=passage, exchanges=exchanges)


WHO = ("Who opened the bakery?", "Edda Varga")
WHERE = ("Where was it?", "in London")
SOLD = ("What did she sell?", "rye bread", "plum cakes")
PRICE = ("What did a loaf cost?", NO)


class Script:
    """Gives these answers in turn, and keeps what it was shown."""

    def __init__(self, *answers):
        self.answers, self.shown = list(answers), []

    def __call__(self, requests):
        self.shown += requests
        return [parse_answer(request, self.answers.pop(0)) for request in requests]


def interview(questions, *answers, **settings):
    """The rounds, and what the answerer was shown. The script must be used up."""
    script = Script(*answers)
    case = case_of(conversation(*questions))
    (transcript,) = run_protocol(script, [case], InterviewSettings(**settings), seed=0)
    assert not script.answers
    return transcript.rounds, script.shown


def demo_conversations():
    lines = (DATA / "demo" / "passages.jsonl").read_bytes().splitlines()
    return [Conversation.model_validate_json(line) for line in lines]


def measured(answerer, conversations, **settings):
    """The interview's metrics, by name."""
    cases = [case_of(each) for each in conversations]
    transcripts = run_protocol(answerer, cases, InterviewSettings(**settings), seed=0)
    stats = [INTERVIEW.stats(*pair) for pair in zip(cases, transcripts, strict=True)]
    found = estimates(INTERVIEW.metrics, stats, [case.cluster for case in cases])
    return {name: estimate.value for name, estimate in found.items()}
