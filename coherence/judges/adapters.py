"""Makes a judge of a user's own object, or of the mean of several judges."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from coherence.backends import plugins
from coherence.judges.judge import Judge, JudgeScore, ReplyInContext, share
from coherence.records.errors import InputError


class PythonJudge:
    """An object with a method `score`, named as py:module:attribute. What it gives is checked."""

    def __init__(self, target: str) -> None:
        self._object = own = plugins.load_object(target, "score")
        scale = getattr(own, "scale", (0.0, 1.0))
        try:
            lowest, highest = map(float, scale)
        except (TypeError, ValueError):
            lowest = highest = math.nan
        if not -math.inf < lowest < highest < math.inf:
            raise InputError(
                f"'py:{target}' has the scale {scale!r:.80}. Give the lowest and the highest "
                "score, as in `scale = (1, 5)`."
            )
        self.scale = lowest, highest
        self.needs_references = bool(getattr(own, "needs_references", False))
        declared = {str(key): str(value) for key, value in getattr(own, "provenance", {}).items()}
        self.provenance = declared | plugins.provenance(target)

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
        given = self._object.score(list(replies))
        if not hasattr(given, "__len__") or len(given) != len(replies):
            raise InputError(f"`score` gave {given!r:.80}. It must list one score for each reply.")
        return list(map(self._checked, given))

    def _checked(self, given: Any) -> JudgeScore:
        try:
            score, reason = given if isinstance(given, tuple | list) else (given, "")
            found = (
                given
                if isinstance(given, JudgeScore)
                else JudgeScore(score=float(score), reason=reason)
            )
        except (TypeError, ValueError):
            raise InputError(
                f"`score` gave {given!r:.80}. A score is a number, or a number and a reason."
            ) from None
        if not self.scale[0] <= found.score <= self.scale[1]:
            raise InputError(
                f"`score` gave {found.score:g}, which is not from {self.scale[0]:g} to "
                f"{self.scale[1]:g}. Declare the judge's scale, as in `scale = (1, 5)`."
            )
        return found


class MeanJudge:
    """The mean of several judges' scores, each first put on a scale from 0 to 1.

    Args:
        judges: By the name that its reasons give each.
    """

    scale = (0.0, 1.0)

    def __init__(self, judges: Mapping[str, Judge]) -> None:
        self._judges = judges
        self.needs_references = any(judge.needs_references for judge in judges.values())
        self.provenance = {
            f"{number}_{key}": value
            for number, judge in enumerate(judges.values(), 1)
            for key, value in judge.provenance.items()
        }

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
        columns = [judge.score(replies) for judge in self._judges.values()]
        return list(map(self._mean, zip(*columns, strict=True)))

    def _mean(self, scores: Sequence[JudgeScore]) -> JudgeScore:
        given = list(zip(self._judges.items(), scores, strict=True))
        reasons = (f"{name}: {one.score:.2f}. {one.reason}".strip() for (name, _), one in given)
        return JudgeScore(
            score=fmean(share(judge, one.score) for (_, judge), one in given),
            reason="\n".join(reasons),
            truncated=any(one.truncated for one in scores),
        )
