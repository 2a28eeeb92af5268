"""Keeps language models' judgements on disk, so that no reply is judged or paid for twice."""

from collections.abc import Callable, Mapping, Sequence

from coherence.judges.judge import JudgeScore, ReplyInContext
from coherence.records.base import fingerprint
from coherence.store.cache import cached
from coherence.store.folders import cache_folder


class ScoreCache:
    """The scores of one judge, in the running job's workspace. Any thread may use it.

    Args:
        provenance: All that decides the judge's scores.
        reads_references: Whether other references could change a score.
    """

    def __init__(self, provenance: Mapping[str, str], *, reads_references: bool) -> None:
        self._path = cache_folder("judges") / f"{fingerprint(dict(provenance))}.db"
        self._unread = set() if reads_references else {"references"}

    def scores(
        self,
        items: Sequence[ReplyInContext],
        ask: Callable[[Sequence[ReplyInContext]], list[JudgeScore]],
    ) -> list[JudgeScore]:
        """Return a score for each item, and call `ask` only on those that have none yet."""
        read = (item.model_dump(mode="json", exclude=self._unread) for item in items)
        keys = [fingerprint(each).encode() for each in read]
        found = cached(
            self._path,
            dict(zip(keys, items, strict=True)),
            lambda new: [score.model_dump_json().encode() for score in ask(new)],
        )
        return [JudgeScore.model_validate_json(found[key]) for key in keys]
