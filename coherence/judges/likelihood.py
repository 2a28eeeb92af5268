"""A judge that needs no rubric: how likely a language model finds a reply, and how much the
context adds to that."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from coherence.analysis.spacing import detokenised, has_loose_tokens, sentence_cased
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.models import noted_precision
from coherence.backends.reply_prompts import load_language_model, next_speaker, reply_prompt
from coherence.backends.tokens import escape_special_tokens
from coherence.judges.caching import ScoreCache
from coherence.judges.judge import JudgeScore, ReplyInContext
from coherence.records.items import Turn

_VERSION = "2"
_REPLIES_PER_PASS = 16
WEIGHTS = (4.09, -1.37, 1.17)
"""A logistic regression's intercept, and its weights on the loss and on the gain.

benchmarks/judge_choices.py fits them, on replies that nobody rated. Raise `_VERSION` with them.
"""


class LikelihoodJudge:
    """Scores a reply by its loss for each token, and by how far the context lowers that loss.

    The loss is high for a garbled reply, and the gain is low for one that belongs elsewhere.
    """

    scale = (0.0, 1.0)
    needs_references = False

    def __init__(self, name: str, precision: str = "float32") -> None:
        pretrained = load_language_model(name, precision, chat=False)
        self._scorer, self._tokenizer = LikelihoodScorer(pretrained), pretrained.tokenizer
        self.provenance = {"likelihood": name, **pretrained.provenance, "version": _VERSION}
        self.provenance |= noted_precision(precision)
        self._cache = ScoreCache(self.provenance, reads_references=self.needs_references)

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
        return self._cache.scores(replies, lambda new: [_score(*m) for m in self.measure(new)])

    def measure(self, replies: Sequence[ReplyInContext]) -> list[tuple[float, float, bool]]:
        """Return each reply's loss, its gain from the context, and whether that was cut."""
        # One turn without words remains, or the mere form of a dialogue would be a gain.
        unheard = [
            tuple(Turn(speaker=t.speaker, text="...") for t in r.context[-1:]) for r in replies
        ]
        heard = self._losses([each.context for each in replies], replies)
        both = zip(heard, self._losses(unheard, replies), strict=True)
        return [(loss, without - loss, cut) for (loss, cut), (without, _) in both]

    def _losses(
        self, contexts: Sequence[Sequence[Turn]], replies: Sequence[ReplyInContext]
    ) -> list[tuple[float, bool]]:
        """Replies to one prompt share a pass."""
        by_prompt = defaultdict(list)
        for place, (context, each) in enumerate(zip(contexts, replies, strict=True)):
            turns = [Turn(speaker=turn.speaker, text=self._plain(turn.text)) for turn in context]
            by_prompt[reply_prompt(turns, speaker=next_speaker(each.context))[0]].append(place)
        found = {}
        for prompt, places in by_prompt.items():
            for first in range(0, len(places), _REPLIES_PER_PASS):
                some = places[first : first + _REPLIES_PER_PASS]
                scored = self._scorer.score(
                    prompt, [f" {self._plain(replies[k].reply)}" for k in some]
                )
                for place, reply in zip(some, scored.replies, strict=True):
                    found[place] = fmean(reply.losses), scored.truncated
        return [found[place] for place in range(len(replies))]

    def _plain(self, text: str) -> str:
        """A corpus's own spacing and case would surprise the model more than what is said."""
        spaced = detokenised(text) if has_loose_tokens(text) else text.strip()
        return escape_special_tokens(self._tokenizer, sentence_cased(spaced))


def _score(loss: float, gain: float, truncated: bool) -> JudgeScore:
    logit = WEIGHTS[0] + WEIGHTS[1] * loss + WEIGHTS[2] * gain
    reason = f"Its loss is {loss:.2f} nats a token, and {loss + gain:.2f} without the context."
    return JudgeScore(score=(1 + math.tanh(logit / 2)) / 2, reason=reason, truncated=truncated)
