"""Many conversations at once: each round, their open requests go to the models together."""

from collections.abc import Sequence

from coherence.features.interview.interviewers import write_hints
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.requests import AnswerRequest, HintRequest, ReviewRequest, Generate
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.simple import Answerer
from coherence.features.interview.transcript import QaCase, Transcript


def run_protocol(
    answerer: Answerer,
    cases: Sequence[QaCase],
    settings: AnswerSettings | InterviewSettings,
    seed: int,
    generate: Generate | None = None,
) -> list[Transcript]:
    """`write` is the model that gives the hints, where the settings name one."""
    protocols = [ProtocolState(case, settings) for case in cases]
    while asking := [(each, each.request) for each in protocols if isinstance(each.request, AnswerRequest)]:
        for (protocol, _), reply in zip(asking, answerer([request for _, request in asking]), strict=True):
            protocol.send(reply)
            if isinstance(protocol.request, ReviewRequest):
                protocol.send(False)
        if isinstance(settings, InterviewSettings):
            _give_hints(protocols, settings, seed, generate)
    return [protocol.transcript for protocol in protocols]


def _give_hints(
    protocols: Sequence[ProtocolState], settings: InterviewSettings, seed: int, generate: Generate | None
) -> None:
    while due := [
        (each, each.request) for each in protocols if isinstance(each.request, HintRequest)
    ]:
        hints = write_hints(settings, [request for _, request in due], seed, generate)
        for (protocol, _), hint in zip(due, hints, strict=True):
            protocol.send(hint)
