"""Defines the tasks `answer` and `interview`. A case is a conversation, sized in questions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.interview.authors_log import is_log, read_log
from coherence.features.interview.batch import QaSystem, with_other_models
from coherence.features.interview.hints import MAX_DRAFTS
from coherence.features.interview.metrics import (
    ANSWER_METRICS,
    INTERVIEW_METRICS,
    answer_stats,
    interview_stats,
)
from coherence.features.interview.predictions import rows_of, transcript_of
from coherence.features.interview.records import AttemptIndex, QaCase, Transcript
from coherence.features.interview.rewrites import mentions
from coherence.features.interview.settings import (
    DEFAULT_INTERVIEWER,
    AnswerSettings,
    InterviewSettings,
    TaskSettings,
)
from coherence.features.interview.systems.basic import Answerer
from coherence.features.interview.systems.loading import BUILTINS, load_answerer
from coherence.features.interview.why import AnswerRanking, explain_answers
from coherence.formats.files.decoding import decode
from coherence.formats.files.members import members_of
from coherence.judges.loading import served_parts, uses
from coherence.records.errors import InputError
from coherence.records.explanations import Explanation
from coherence.records.items import Conversation
from coherence.records.jobs import Json, RunSpec, Stats
from coherence.records.systems import SystemSpec

S = TypeVar("S", bound=TaskSettings)


def case_of(conversation: Conversation) -> QaCase:
    """Make a case of a conversation, clustered with the others of its group."""
    cluster = conversation.group or conversation.id
    return QaCase(id=conversation.id, cluster=cluster, conversation=conversation)


class _QaTask(Task[S, QaCase, Transcript, Answerer]):
    version = 3
    counts_words = True
    kinds = ("qa",)
    builtins = BUILTINS
    baselines = ("overlap", "abstain")
    explains = "A reader gives the answers that it scored next best."
    case_type = QaCase
    output_type = Transcript

    def cases(
        self, items: Sequence[Conversation], settings: S, seed: int, lookup: Lookup
    ) -> list[QaCase]:
        return [case_of(item) for item in items[settings.start_i : settings.end_i]]

    def load(self, spec: SystemSpec, settings: S) -> Loaded[Answerer]:
        return with_other_models(load_answerer(spec, settings), settings)

    def predict(
        self, system: Answerer, cases: Sequence[QaCase], settings: S, seed: int
    ) -> list[Transcript]:
        qa_system = system if isinstance(system, QaSystem) else QaSystem(system)
        return qa_system.predict(cases, settings, seed)

    def predicted(
        self, case: QaCase, predictions: Mapping[str, Json], settings: S
    ) -> Transcript | None:
        return transcript_of(case, predictions, settings)

    def baseline_settings(self, settings: S) -> S:
        own: Json = {"rewriter": None}
        if isinstance(settings, AnswerSettings) and settings.replace == "unresolved":
            own["rewrites"] = None
        if isinstance(settings, InterviewSettings):
            own = {"judge": None, "rubric": None}
            own |= {"interviewer": DEFAULT_INTERVIEWER} if settings.generator_name else {}
        return cast(S, settings.model_copy(update=own))

    def explain(
        self, system: Answerer, case: QaCase, output: Transcript, settings: S
    ) -> Explanation | None:
        answerer = system.answerer if isinstance(system, QaSystem) else system
        if not isinstance(answerer, AnswerRanking):
            return None
        return explain_answers(answerer, case, output, settings)

    def edited_case(self, before: QaCase, item: Conversation, settings: S) -> QaCase:
        """A question that was edited loses its rewrite."""
        asked = {(each.id, each.question) for each in before.conversation.exchanges}
        same = {each.id for each in item.exchanges if (each.id, each.question) in asked}
        rewrites = {key: text for key, text in before.rewrites.items() if key in same}
        return before.model_copy(update={"conversation": item, "rewrites": rewrites})

    def ruled(self, output: Transcript, rulings: Sequence[Json]) -> Transcript:
        latest = {AttemptIndex(*each["place"]): each["overruled"] for each in rulings}
        return output.with_rulings(latest)

    def size(self, case: QaCase) -> int:
        return len(case.conversation.exchanges)


class AnswerTask(_QaTask[AnswerSettings]):
    """Conversational question answering, scored by the official QuAC and CoQA rules."""

    name = "answer"
    title = "Answer"
    validation_metrics = ("f1", "f1_answerable")
    action = "answered a series of questions about a passage"
    stated_settings = presentation_settings = ("history",)
    predictions_help = (
        "Give a file made for QuAC's or CoQA's scorer, or lines with an `id` and an `answer`."
    )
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

    def check_new_run(self, settings: AnswerSettings) -> None:
        has_rewrites = settings.rewrites or settings.rewriter
        if has_rewrites and settings.replace == "unresolved" and settings.history == "reference":
            raise InputError(
                "With reference history no question loses what it refers to, so none would be "
                "rewritten. Set history=predicted, or replace=always."
            )

    def server_requests(
        self, case: QaCase, settings: AnswerSettings, *, served: bool
    ) -> tuple[int, int]:
        answers, later = self.size(case) * served, case.conversation.exchanges[1:]
        rewrites = sum(each.id not in case.rewrites for each in later)
        if settings.replace == "unresolved":
            rewrites = 2 * sum(bool(mentions(each.question)) for each in later)
        return answers, answers + rewrites * uses(settings.rewriter, "openai")

    def stats(self, case: QaCase, output: Transcript | None) -> Stats:
        return answer_stats(case.conversation, output)

    def rows(self, case: QaCase, output: Transcript | None) -> list[Json]:
        return rows_of(case, output, attempts=False)


class InterviewTask(_QaTask[InterviewSettings]):
    """Interview evaluation, in which a wrong answer is followed by hints."""

    name = "interview"
    title = "Interview"
    action = "answered questions about a passage, with hints after a wrong answer"
    citation = (
        "Li et al. (2023). Interview Evaluation: A Novel Approach for Automatic Evaluation of "
        "Conversational Question Answering Models. EMNLP."
    )
    stated_settings = ("history", "interviewer", "hints", "threshold")
    presentation_settings = ("history", "preset")
    predictions_help = (
        "Give the authors' log, or lines with an `id`, an `answer` and its `attempts`."
    )
    metrics = INTERVIEW_METRICS
    settings_type = InterviewSettings

    def unused_settings(self, spec: RunSpec) -> Collection[str]:
        return ("threshold",) if spec.settings.get("judge") else ()

    def server_requests(
        self, case: QaCase, settings: InterviewSettings, *, served: bool
    ) -> tuple[int, int]:
        answers = (settings.hints + 1) * (served + served_parts(settings.judge))
        drafts = settings.hints * MAX_DRAFTS * uses(settings.interviewer, "openai")
        return self.size(case) * served, self.size(case) * (answers + drafts)

    def stats(self, case: QaCase, output: Transcript | None) -> Stats:
        return interview_stats(case.conversation, output)

    def rows(self, case: QaCase, output: Transcript | None) -> list[Json]:
        return rows_of(case, output, attempts=True)

    def measure_predicted(
        self, cases: Sequence[QaCase], outputs: list[Transcript | None], settings: InterviewSettings
    ) -> tuple[list[Transcript | None], Mapping[str, str]]:
        if settings.judge:
            raise InputError(
                "A verdict decides whether a hint follows, so a judge cannot give it after the "
                "interview. Leave out the setting judge."
            )
        return outputs, {}

    def read_predictions(
        self, path: Path, items: Callable[[], Sequence[Conversation]]
    ) -> tuple[Mapping[str, Json], Json]:
        """Read a predictions file, or the authors' log with its verdicts and range of passages."""
        members = members_of(path)
        text = decode(members[0].load(), path.name, lambda _: None) if len(members) == 1 else ""
        if not is_log(text):
            return super().read_predictions(path, items)
        conversations = items()
        logged = read_log(text, path.name, conversations)
        whole = min(logged) == 0 and max(logged) == len(conversations) - 1
        covered = {} if whole else {"start_i": min(logged), "end_i": max(logged) + 1}
        return {row["id"]: row for rows in logged.values() for row in rows}, covered


ANSWER = AnswerTask()
INTERVIEW = InterviewTask()
