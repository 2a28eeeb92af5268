"""An answerer together with the model that gives it hints, or rewrites its questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence.backends.server_model import concurrently
from coherence.backends.server_requests import limits
from coherence.evaluation.task import Loaded
from coherence.features.interview.batch import conduct
from coherence.features.interview.requests import Ask
from coherence.features.interview.rewrites import rewritten
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.generative import ServedAnswerer
from coherence.features.interview.systems.simple import BASELINES, Answerer
from coherence.features.interview.transcript import QaCase, SystemAnswer, Transcript
from coherence.features.interview.writers import Writer

# Dialogues differ in length, so it takes more of them than threads to keep the threads busy.
_DIALOGUES_PER_THREAD = 2


@dataclass(frozen=True)
class Panel:
    answerer: Answerer
    writer: Writer | None = None

    def __call__(self, asks: Sequence[Ask]) -> list[SystemAnswer]:
        return self.answerer(asks)

    @property
    def only_waits(self) -> bool:
        """Whether there is a server, and no model or code that works in this process."""
        served = isinstance(self.answerer, ServedAnswerer)
        if self.writer is None:
            return served
        return self.writer.remote and (served or self.answerer in BASELINES.values())

    def conduct(
        self, cases: Sequence[QaCase], settings: AnswerSettings | InterviewSettings, seed: int
    ) -> list[Transcript]:
        if self.writer and isinstance(settings, AnswerSettings):
            cases = rewritten(cases, settings, self.writer)
        if not self.only_waits:
            return conduct(self.answerer, cases, settings, seed, self.writer)
        # Each dialogue goes at its own pace, so a slow reply holds up no other.
        return concurrently(
            lambda case: conduct(self.answerer, [case], settings, seed, self.writer)[0], cases
        )


def seated(
    loaded: Loaded[Answerer], settings: AnswerSettings | InterviewSettings
) -> Loaded[Answerer]:
    """The answerer, with the other model that the settings name."""
    role = "interviewer" if isinstance(settings, InterviewSettings) else "rewriter"
    panel = Panel(loaded.system, Writer(settings.writer) if settings.writer else None)
    provenance, size = dict(loaded.provenance), loaded.batch_size
    if panel.writer:
        provenance |= {f"{role}_{key}": value for key, value in panel.writer.provenance.items()}
        size = size if panel.writer.remote else 1
    if panel.only_waits:
        size = _DIALOGUES_PER_THREAD * limits().concurrency
    return Loaded(panel, provenance, size)
