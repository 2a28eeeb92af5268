"""The measures of a reply that take a model: embedding similarity, and a judge's score."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from coherence.analysis.metric import Floats, Metric
from coherence.backends.embeddings import Embedder
from coherence.backends.metering import Meter, UnansweredError, current_meter
from coherence.evaluation.shared_metrics import occasional_rate, similarity
from coherence.features.responses.generation.records import (
    GenerateCase,
    GeneratedReply,
    GenerateSettings,
    Judgement,
)
from coherence.judges.judge import Judge, ReplyInContext
from coherence.judges.loading import judge_label, load_judge
from coherence.judges.scoring import score_each
from coherence.records.jobs import Stats
from coherence.store.folders import cache_folder


def _mean_score(sums: Floats) -> Floats:
    """A failed item counts as the lowest score, which only the judged items know."""
    total, judged, lowest, failed = np.moveaxis(sums, -1, 0)
    judged = np.where(judged > 0, judged, np.nan)
    return np.asarray((total + failed * lowest / judged) / (judged + failed))


JUDGE = Metric(
    "judge",
    "Model judge's score",
    ("judge", "judged", "judge_lowest", "no_reply"),
    _mean_score,
    description="The mean score that a model gave, on its own scale. It is no person's rating.",
    bounds=(None, None),
    undefined="no judge scored these replies",
    settings=("judge", "rubric"),
)
UNJUDGED = occasional_rate(
    "unjudged",
    "Replies not judged",
    "sent_to_judge",
    description="Replies that the judge could not score, which its mean leaves out.",
    undefined="no judge left a reply unscored",
)


def judge_stats(output: GeneratedReply | None) -> Stats:
    """Return the statistics that `JUDGE` and `UNJUDGED` sum."""
    if output is None:
        return {"no_reply": 1.0}
    if (found := output.judge) is None:
        return {}
    if found.score is None:
        return {"sent_to_judge": 1.0, "unjudged": 1.0}
    scored = {"judge": found.score, "judged": 1.0, "judge_lowest": found.scale[0]}
    return {"sent_to_judge": 1.0, **scored}


# A run loads its measures again for each baseline. Within one job, each is built once.
@lru_cache(maxsize=1)
def _embedder(name: str, _job: Meter) -> Embedder:
    return Embedder(name, cache_folder("embeddings"))


@lru_cache(maxsize=1)
def _judge(spec: str, rubric: str | None, precision: str, _job: Meter) -> Judge:
    return load_judge(spec, rubric, precision)


class ModelMeasures:
    """Adds to replies the measures for which the settings name a model."""

    def __init__(self, settings: GenerateSettings) -> None:
        name, job = settings.embedding_model, current_meter()
        self._embedder = _embedder(name, job) if name else None
        judge, rubric = settings.judge, settings.rubric
        self._judge = _judge(judge, rubric, settings.precision, job) if judge else None
        self._label = judge_label(settings.judge or "")
        own = {"model": name or "", **self._embedder.provenance} if self._embedder else {}
        self.provenance = {f"embedding_{key}": value for key, value in own.items() if value}
        if self._judge:
            self.provenance |= {f"judge_{k}": value for k, value in self._judge.provenance.items()}
        self.provenance["meteor_synonyms"] = "yes"

    def added(
        self, cases: Sequence[GenerateCase], replies: Sequence[GeneratedReply]
    ) -> list[GeneratedReply]:
        """Return the replies with their measures."""
        items = [
            ReplyInContext(context=case.context, reply=reply.text, references=case.references)
            for case, reply in zip(cases, replies, strict=True)
        ]
        measured = zip(replies, self._similarities(items), self._judgements(items), strict=True)
        return [reply.model_copy(update={"similarity": s, "judge": j}) for reply, s, j in measured]

    def _similarities(self, items: Sequence[ReplyInContext]) -> list[float | None]:
        if self._embedder is None:
            return [None] * len(items)
        if texts := [text for item in items for text in (item.reply, *item.references)]:
            self._embedder.embed(texts)
        return [similarity(self._embedder, item.reply, item.references) for item in items]

    def _judgements(self, items: Sequence[ReplyInContext]) -> list[Judgement | None]:
        if self._judge is None:
            return [None] * len(items)
        found: list[Judgement | None] = []
        for score, error in score_each(self._judge, items):
            if isinstance(error, UnansweredError):
                raise error
            given = score.model_dump() if score else {"reason": error}
            found.append(Judgement(by=self._label, scale=self._judge.scale, **given))
        return found
