"""Defines the metrics of both tasks, and the statistics of a conversation that they sum."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from coherence.analysis.metric import Floats, Metric, ratio
from coherence.evaluation.shared_metrics import occasional_rate
from coherence.features.interview.records import QuestionRound, Transcript
from coherence.features.interview.scoring import abstains, question_kind, score_answer
from coherence.records.items import Conversation, Exchange
from coherence.records.jobs import Stats

UNUSABLE = ratio(
    "unusable",
    "Unusable replies",
    "unusable",
    "questions",
    description="Questions first met with a refusal, or with reasoning and no answer.",
    higher_is_better=False,
)

ANSWER_METRICS = (
    ratio("f1", "F1", "f1", "scored", description="Word F1, by the official QuAC or CoQA rules."),
    ratio("em", "Exact match", "em", "scored", description="Answers that equal a reference."),
    ratio(
        "heq_q",
        "HEQ-Q",
        "heq_q",
        "quac_scored",
        description="QuAC questions on which F1 is at least that of people.",
    ),
    ratio(
        "heq_d",
        "HEQ-D",
        "heq_d",
        "quac_dialogues",
        description="QuAC dialogues in which that holds for every question.",
    ),
    ratio(
        "f1_all",
        "F1, no question left out",
        "f1_all",
        "questions",
        description="F1 with the questions on which QuAC's annotators agree too little.",
    ),
    ratio(
        "f1_answerable",
        "F1 on answerable questions",
        "f1_answerable",
        "answerable",
        description="F1 without the unanswerable questions, which abstaining alone wins.",
    ),
    ratio(
        "human_f1",
        "People's F1",
        "human_f1",
        "human_scored",
        description="Each reference against the others, where there are several.",
    ),
    ratio(
        "human_em",
        "People's exact match",
        "human_em",
        "human_scored",
        description="Each reference against the others, where there are several.",
    ),
    UNUSABLE,
    occasional_rate(
        "rewritten",
        "Questions rewritten",
        "questions",
        description="Questions that were asked in a self-contained form.",
        undefined="no question was rewritten",
    ),
)

SUCCESS = ratio(
    "success",
    "Success within the attempts",
    "answered",
    "questions",
    description="Questions answered rightly before the hints ran out.",
)

INTERVIEW_METRICS = (
    SUCCESS,
    ratio(
        "success_1",
        "Success at the first attempt",
        "at_1",
        "questions",
        description="Questions answered rightly without a hint.",
    ),
    ratio(
        "qpr",
        "Attempts per question answered",
        "attempts",
        "answered",
        description="It ignores the questions never answered, so always abstaining is perfect.",
        bounds=(1.0, None),
        higher_is_better=False,
    ),
    ratio(
        "pfr",
        "Never answered",
        "never",
        "questions",
        description="Questions that no hint led to a right answer.",
        higher_is_better=False,
    ),
    ratio(
        "acr",
        "Wrong abstentions put right",
        "converted",
        "wrong_abstentions",
        description="Wrong first abstentions that a hint turned into a right answer.",
    ),
    ratio("f1", "F1 of first attempts", "f1", "scored", description="By the official rules."),
    ratio(
        "hints_retried",
        "Hints retried",
        "hints_retried",
        "hints",
        description="Hints whose first draft gave the answer away or repeated an earlier hint.",
        higher_is_better=False,
    ),
    ratio(
        "hints_replaced",
        "Hints replaced",
        "hints_replaced",
        "hints",
        description="Hints of which every draft was turned down, so that a neutral one was given.",
        higher_is_better=False,
    ),
    UNUSABLE,
    occasional_rate(
        "judge_verdicts",
        "Verdicts by a model judge",
        "verdicts",
        description="Attempts on which a model decided, and neither the rule nor a person.",
        undefined="no judge gave a verdict",
    ),
    occasional_rate(
        "judge_failures",
        "Verdicts that the judge failed to give",
        "verdicts",
        description="Attempts on which the judge's answer was unusable, so that the rule decided.",
        undefined="no judge failed to give a verdict",
    ),
)


def success_within(attempts: int, kind: str | None = None) -> Metric:
    """Make the metric of success within so many attempts, on all questions or one `kind`."""
    prefix = f"{kind}_" if kind else ""
    columns = (f"{prefix}questions", *(f"{prefix}at_{k}" for k in range(1, attempts + 1)))
    quotient = SUCCESS.combine

    def combine(sums: Floats) -> Floats:
        return quotient(np.stack([sums[..., 1:].sum(axis=-1), sums[..., 0]], axis=-1))

    return Metric(f"{prefix}success_{attempts}", f"Success within {attempts}", columns, combine)


def f1_at_turn(turn: int) -> Metric:
    """Make the metric of F1 at one turn, counted from 1."""
    return ratio(f"f1_turn_{turn}", f"F1 at turn {turn}", f"turn_{turn}_f1", f"turn_{turn}_scored")


def rounds_of(
    conversation: Conversation, transcript: Transcript | None
) -> Iterator[tuple[Exchange, QuestionRound]]:
    """Yield each question with its round, which is empty if the question was not reached."""
    rounds = transcript.rounds if transcript else ()
    for index, exchange in enumerate(conversation.exchanges):
        yield exchange, rounds[index] if index < len(rounds) else QuestionRound()


def answer_stats(conversation: Conversation, transcript: Transcript | None) -> Stats:
    """Sum the official scores of a conversation's first attempts."""
    stats: Stats = defaultdict(float)
    for turn, (exchange, round_) in enumerate(rounds_of(conversation, transcript), 1):
        answer = round_.attempts[0].reply.text if round_.attempts else None
        scores = score_answer(conversation, exchange, answer)
        stats["questions"] += 1
        stats["f1_all"] += scores.f1
        if round_.attempts and round_.attempts[0].reply.unusable:
            stats["unusable"] += 1
        if round_.attempts and round_.attempts[0].by == "rewrite":
            stats["rewritten"] += 1
        if not scores.counted:
            continue
        for prefix in ("", f"turn_{turn}_"):
            stats[f"{prefix}scored"] += 1
            stats[f"{prefix}f1"] += scores.f1
        stats["em"] += scores.em
        if question_kind(conversation, exchange) != "unanswerable":
            stats["answerable"] += 1
            stats["f1_answerable"] += scores.f1
        if conversation.style == "quac":
            stats["quac_scored"] += 1
            stats["heq_q"] += answer is not None and scores.f1 >= scores.human_f1
        if len(exchange.references) > 1:
            stats["human_scored"] += 1
            stats["human_f1"] += scores.human_f1
            stats["human_em"] += scores.human_em
    if conversation.style == "quac":
        stats["quac_dialogues"] = 1.0
        stats["heq_d"] = float(stats["heq_q"] == stats["quac_scored"])
    return dict(stats)


def interview_stats(conversation: Conversation, transcript: Transcript | None) -> Stats:
    """Count a conversation's successes, attempts and hints, on top of `answer_stats`."""
    stats: Stats = defaultdict(float, answer_stats(conversation, transcript))
    for exchange, round_ in rounds_of(conversation, transcript):
        kind, answered_at = question_kind(conversation, exchange), round_.answered_at()
        stats[f"{kind}_questions"] += 1
        stats["answered" if answered_at else "never"] += 1
        if answered_at:
            stats["attempts"] += answered_at
            stats[f"at_{answered_at}"] += 1
            stats[f"{kind}_at_{answered_at}"] += 1
        first = round_.attempts[0] if round_.attempts else None
        if first and answered_at != 1 and abstains(conversation, first.reply.text):
            stats["wrong_abstentions"] += 1
            stats["converted"] += answered_at is not None
        for attempt in round_.attempts:
            stats["verdicts"] += 1
            if verdict := attempt.reply.judge:
                stats["judge_failures" if verdict.right is None else "judge_verdicts"] += 1
        for hinted in round_.attempts[1:]:
            stats["hints"] += 1
            stats["hints_retried"] += bool(hinted.rejected)
            stats["hints_replaced"] += hinted.by == "fallback"
            for rejection in hinted.rejected:
                stats[f"drafts_{rejection.fault}"] += 1
    return dict(stats)
