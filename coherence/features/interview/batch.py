"""Runs the protocol on many conversations, and sends their requests to the models in batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from coherence.backends.server_model import concurrently
from coherence.backends.server_requests import limits
from coherence.evaluation.task import Loaded
from coherence.features.interview import records
from coherence.features.interview.hints import write_hints
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.question_generator import QuestionGenerator, load_generator
from coherence.features.interview.rewrites import replacement
from coherence.features.interview.settings import AnswerSettings, InterviewSettings, TaskSettings
from coherence.features.interview.systems.basic import BASELINES, Answerer
from coherence.features.interview.systems.generative import ServerAnswerer
from coherence.features.interview.verdicts import AnswerJudge, load_answer_judge

R = TypeVar("R")

# Dialogues differ in length, so it takes more of them than threads to keep the threads busy.
_DIALOGUES_PER_THREAD = 2


def run_protocol(
    answerer: Answerer,
    cases: Sequence[records.QaCase],
    settings: TaskSettings,
    seed: int,
    generate: records.Generate | None = None,
    judge: AnswerJudge | None = None,
) -> list[records.Transcript]:
    """Take each conversation through the protocol, and return their transcripts.

    Args:
        answerer: The system under test.
        cases: The conversations.
        settings: Their type decides between plain answering and an interview.
        seed: Seeds the `mismatched` interviewer.
        generate: The model that writes the hints or the rewrites, where the settings name one.
        judge: The model that decides the verdicts, where the settings name one.
    """
    protocols = {ProtocolState(case, settings): case.conversation for case in cases}
    while True:
        for protocol, asked_next in _waiting_for(records.RewriteRequest, protocols).items():
            assert isinstance(settings, AnswerSettings)
            protocol.send(replacement(asked_next, settings, generate))
        if not (due := _waiting_for(records.AnswerRequest, protocols)):
            break
        replies = answerer(list(due.values()))
        if judge:
            asked = zip(due.items(), replies, strict=True)
            replies = judge([(protocols[each], request, reply) for (each, request), reply in asked])
        for protocol, reply in zip(due, replies, strict=True):
            protocol.send(reply)
            if isinstance(protocol.request, records.ReviewRequest):
                protocol.send(False)
        while unhinted := _waiting_for(records.HintRequest, protocols):
            assert isinstance(settings, InterviewSettings)
            hints = write_hints(settings, list(unhinted.values()), seed, generate)
            for protocol, hint in zip(unhinted, hints, strict=True):
                protocol.send(hint)
    return [protocol.transcript for protocol in protocols]


def _waiting_for(kind: type[R], protocols: Iterable[ProtocolState]) -> dict[ProtocolState, R]:
    return {each: each.request for each in protocols if isinstance(each.request, kind)}


@dataclass(frozen=True)
class QaSystem:
    """An answerer, with the models that give it hints, rewrite its questions or judge it."""

    answerer: Answerer
    generator: QuestionGenerator | None = None
    judge: AnswerJudge | None = None

    def __call__(self, requests: Sequence[records.AnswerRequest]) -> list[records.SystemAnswer]:
        return self.answerer(requests)

    @property
    def is_remote_only(self) -> bool:
        """Whether a server does the work, and no model or user's code runs in this process."""
        served = isinstance(self.answerer, ServerAnswerer)
        others = [each.remote for each in (self.generator, self.judge) if each]
        return all(others) and (served or (any(others) and self.answerer in BASELINES.values()))

    def predict(
        self, cases: Sequence[records.QaCase], settings: TaskSettings, seed: int
    ) -> list[records.Transcript]:
        """Run the protocol on each conversation."""
        run = partial(run_protocol, self, settings=settings, seed=seed)
        run = partial(run, generate=self.generator, judge=self.judge)
        if not self.is_remote_only:
            return run(cases)
        # With a server each dialogue goes at its own pace, so a slow reply holds up no other.
        return concurrently(lambda case: run([case])[0], cases)


def with_other_models(loaded: Loaded[Answerer], settings: TaskSettings) -> Loaded[Answerer]:
    """Add the interviewer, rewriter and judge to a loaded answerer, with their provenance."""
    role = "interviewer" if isinstance(settings, InterviewSettings) else "rewriter"
    generator, judge = load_generator(settings), load_answer_judge(settings)
    system = QaSystem(loaded.system, generator, judge)
    provenance, size = dict(loaded.provenance), loaded.batch_size
    if generator:
        provenance |= {f"{role}_{key}": value for key, value in generator.provenance.items()}
        size = size if generator.remote else 1
    if judge:
        provenance |= {f"judge_{key}": value for key, value in judge.provenance.items()}
    if system.is_remote_only:
        size = _DIALOGUES_PER_THREAD * limits().concurrency
    return Loaded(system, provenance, size)
