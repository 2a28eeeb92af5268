"""The tasks `answer` and `interview`. A case is a conversation, and counts its questions."""

from collections.abc import Mapping, Sequence
from typing import TypeVar, cast

from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.interview.metrics import (
    ANSWER_METRICS,
    INTERVIEW_METRICS,
    answer_stats,
    interview_stats,
)
from coherence.features.interview.panel import Panel, seated
from coherence.features.interview.rows import rows_of, transcript_of
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.loading import BUILTINS, load_answerer
from coherence.features.interview.systems.simple import Answerer
from coherence.features.interview.transcript import QaCase, Transcript
from coherence.records.errors import InputError
from coherence.records.items import Conversation
from coherence.records.jobs import Json, Stats
from coherence.records.systems import SystemSpec

S = TypeVar("S", bound=AnswerSettings | InterviewSettings)


def case_of(conversation: Conversation) -> QaCase:
    cluster = conversation.group or conversation.id
    return QaCase(id=conversation.id, cluster=cluster, conversation=conversation)


class _QaTask(Task[S, QaCase, Transcript, Answerer]):
    version = 2
    kinds = ("qa",)
    builtins = BUILTINS
    baselines = ("overlap", "abstain")
    case_type = QaCase
    output_type = Transcript

    def cases(
        self, items: Sequence[Conversation], settings: S, seed: int, lookup: Lookup
    ) -> list[QaCase]:
        return [case_of(item) for item in items[settings.start_i : settings.end_i]]

    def load(self, spec: SystemSpec, settings: S) -> Loaded[Answerer]:
        return seated(load_answerer(spec, settings), settings)

    def predict(
        self, system: Answerer, cases: Sequence[QaCase], settings: S, seed: int
    ) -> list[Transcript]:
        panel = system if isinstance(system, Panel) else Panel(system)
        return panel.conduct(cases, settings, seed)

    def predicted(
        self, case: QaCase, predictions: Mapping[str, Json], settings: S
    ) -> Transcript | None:
        return transcript_of(case, predictions, settings)

    def baseline_settings(self, settings: S) -> S:
        if not settings.writer:
            return settings
        hinted = isinstance(settings, InterviewSettings)
        own = {"interviewer": "built-in"} if hinted else {"rewriter": None}
        return cast(S, settings.model_copy(update=own))

    def size(self, case: QaCase) -> int:
        return len(case.conversation.exchanges)


class AnswerTask(_QaTask[AnswerSettings]):
    name = "answer"
    title = "Answer"
    metrics = ANSWER_METRICS
    named_in_settings = {"rewrites": "dataset"}  # noqa: RUF012
    settings_type = AnswerSettings

    def cases(
        self, items: Sequence[Conversation], settings: AnswerSettings, seed: int, lookup: Lookup
    ) -> list[QaCase]:
        cases = super().cases(items, settings, seed, lookup)
        if not settings.rewrites:
            return cases
        known = {each.id: each.rewrite for each in lookup.items(settings.rewrites, "rewrites")}
        for place, case in enumerate(cases):
            ids = (exchange.id for exchange in case.conversation.exchanges)
            own = {key: known[key] for key in ids if key in known}
            cases[place] = case.model_copy(update={"rewrites": own})
        if cases and not any(case.rewrites for case in cases):
            raise InputError(
                f"'{settings.rewrites}' rewrites none of these questions. Choose the part of "
                "CANARD that was made from these dialogues, or take more of them."
            )
        return cases

    def stats(self, case: QaCase, output: Transcript | None) -> Stats:
        return answer_stats(case.conversation, output)

    def rows(self, case: QaCase, output: Transcript | None) -> list[Json]:
        return rows_of(case, output, attempts=False)


class InterviewTask(_QaTask[InterviewSettings]):
    name = "interview"
    title = "Interview"
    metrics = INTERVIEW_METRICS
    settings_type = InterviewSettings

    def stats(self, case: QaCase, output: Transcript | None) -> Stats:
        return interview_stats(case.conversation, output)

    def rows(self, case: QaCase, output: Transcript | None) -> list[Json]:
        return rows_of(case, output, attempts=True)


ANSWER = AnswerTask()
INTERVIEW = InterviewTask()
