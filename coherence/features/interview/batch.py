"""Many conversations at once: each round, their open requests go to the models together."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence.backends.server_model import concurrently
from coherence.backends.server_requests import limits
from coherence.evaluation.task import Loaded
from coherence.features.interview.hints import write_hints
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.question_generator import QuestionGenerator
from coherence.features.interview.records import (
    AnswerRequest,
    Generate,
    HintRequest,
    QaCase,
    ReviewRequest,
    SystemAnswer,
    Transcript,
)
from coherence.features.interview.rewrites import add_rewrites
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.basic import BASELINES, Answerer
from coherence.features.interview.systems.generative import ServerAnswerer


def run_protocol(
    answerer: Answerer,
    cases: Sequence[QaCase],
    settings: AnswerSettings | InterviewSettings,
    seed: int,
    generate: Generate | None = None,
) -> list[Transcript]:
    """`write` is the model that gives the hints, where the settings name one."""
    protocols = [ProtocolState(case, settings) for case in cases]
    while asking := [
        (each, each.request) for each in protocols if isinstance(each.request, AnswerRequest)
    ]:
        for (protocol, _), reply in zip(
            asking, answerer([request for _, request in asking]), strict=True
        ):
            protocol.send(reply)
            if isinstance(protocol.request, ReviewRequest):
                protocol.send(False)
        if isinstance(settings, InterviewSettings):
            _give_hints(protocols, settings, seed, generate)
    return [protocol.transcript for protocol in protocols]


def _give_hints(
    protocols: Sequence[ProtocolState],
    settings: InterviewSettings,
    seed: int,
    generate: Generate | None,
) -> None:
    while due := [
        (each, each.request) for each in protocols if isinstance(each.request, HintRequest)
    ]:
        hints = write_hints(settings, [request for _, request in due], seed, generate)
        for (protocol, _), hint in zip(due, hints, strict=True):
            protocol.send(hint)


# Dialogues differ in length, so it takes more of them than threads to keep the threads busy.
_DIALOGUES_PER_THREAD = 2


@dataclass(frozen=True)
class QaSystem:
    answerer: Answerer
    generator: QuestionGenerator | None = None

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        return self.answerer(requests)

    @property
    def is_remote_only(self) -> bool:
        """Whether there is a server, and no model or code that works in this process."""
        served = isinstance(self.answerer, ServerAnswerer)
        if self.generator is None:
            return served
        return self.generator.remote and (served or self.answerer in BASELINES.values())

    def run_protocol(
        self, cases: Sequence[QaCase], settings: AnswerSettings | InterviewSettings, seed: int
    ) -> list[Transcript]:
        if self.generator and isinstance(settings, AnswerSettings):
            cases = add_rewrites(cases, settings, self.generator)
        if not self.is_remote_only:
            return run_protocol(self.answerer, cases, settings, seed, self.generator)
        # Each dialogue goes at its own pace, so a slow reply holds up no other.
        return concurrently(
            lambda case: run_protocol(self.answerer, [case], settings, seed, self.generator)[0],
            cases,
        )


def with_question_generator(
    loaded: Loaded[Answerer], settings: AnswerSettings | InterviewSettings
) -> Loaded[Answerer]:
    """The answerer, with the other model that the settings name."""
    role = "interviewer" if isinstance(settings, InterviewSettings) else "rewriter"
    qa_system = QaSystem(
        loaded.system,
        QuestionGenerator(settings.generator_name) if settings.generator_name else None,
    )
    provenance, size = dict(loaded.provenance), loaded.batch_size
    if qa_system.generator:
        provenance |= {
            f"{role}_{key}": value for key, value in qa_system.generator.provenance.items()
        }
        size = size if qa_system.generator.remote else 1
    if qa_system.is_remote_only:
        size = _DIALOGUES_PER_THREAD * limits().concurrency
    return Loaded(qa_system, provenance, size)
