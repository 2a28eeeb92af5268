"""Many conversations at once: each round, their open requests go to the models together."""

from collections.abc import Sequence

from coherence.features.interview.interviewers import write_hints
from coherence.features.interview.protocol import Sitting
from coherence.features.interview.requests import Ask, HintWanted, Review, Write
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.simple import Answerer
from coherence.features.interview.transcript import QaCase, Transcript


def conduct(
    answerer: Answerer,
    cases: Sequence[QaCase],
    settings: AnswerSettings | InterviewSettings,
    seed: int,
    write: Write | None = None,
) -> list[Transcript]:
    """`write` is the model that gives the hints, where the settings name one."""
    sittings = [Sitting(case, settings) for case in cases]
    while asking := [(each, each.request) for each in sittings if isinstance(each.request, Ask)]:
        for (sitting, _), reply in zip(asking, answerer([ask for _, ask in asking]), strict=True):
            sitting.send(reply)
            if isinstance(sitting.request, Review):
                sitting.send(False)
        if isinstance(settings, InterviewSettings):
            _give_hints(sittings, settings, seed, write)
    return [sitting.transcript for sitting in sittings]


def _give_hints(
    sittings: Sequence[Sitting], settings: InterviewSettings, seed: int, write: Write | None
) -> None:
    while due := [
        (each, each.request) for each in sittings if isinstance(each.request, HintWanted)
    ]:
        hints = write_hints(settings, [wanted for _, wanted in due], seed, write)
        for (sitting, _), hint in zip(due, hints, strict=True):
            sitting.send(hint)
