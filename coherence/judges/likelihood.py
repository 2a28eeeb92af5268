"""A judge that needs no rubric: how likely a language model finds a reply, and how much the
context adds to that."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from coherence.analysis.spacing import detokenised, has_loose_tokens, sentence_cased
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import load_language_model, next_speaker, reply_prompt
from coherence.backends.tokens import escape_special_tokens
from coherence.judges.caching import ScoreCache
from coherence.judges.judge import JudgeScore, ReplyInContext
from coherence.records.items import Turn

_VERSION = "2"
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

    def __init__(self, name: str) -> None:
        pretrained = load_language_model(name, "float32", chat=False)
        self._scorer, self._tokenizer = LikelihoodScorer(pretrained), pretrained.tokenizer
        self.provenance = {"likelihood": name, **pretrained.provenance, "version": _VERSION}
        self._cache = ScoreCache(self.provenance, reads_references=self.needs_references)

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
        return self._cache.scores(replies, lambda new: [_score(*m) for m in self.measure(new)])

    def measure(self, replies: Sequence[ReplyInContext]) -> list[tuple[float, float, bool]]:
        """Return each reply's loss, its gain from the context, and whether that was cut."""
        by_context = defaultdict(list)
        for each in replies:
            by_context[each.context].append(each.reply)
        found = {}
        for context, texts in by_context.items():
            speaker = next_speaker(context)
            losses, cut = self._losses(context, speaker, texts)
            # One turn without words remains, or the mere form of a dialogue would be a gain.
            unheard = [turn.model_copy(update={"text": "..."}) for turn in context[-1:]]
            alone, _ = self._losses(unheard, speaker, texts)
            for text, loss, without in zip(texts, losses, alone, strict=True):
                found[context, text] = loss, without - loss, cut
        return [found[each.context, each.reply] for each in replies]

    def _losses(
        self, context: Sequence[Turn], speaker: str, texts: Sequence[str]
    ) -> tuple[list[float], bool]:
        turns = [turn.model_copy(update={"text": self._plain(turn.text)}) for turn in context]
        prompt, _ = reply_prompt(turns, speaker=speaker)
        scored = self._scorer.score(prompt, [f" {self._plain(text)}" for text in texts])
        return [fmean(reply.losses) for reply in scored.replies], scored.truncated

    def _plain(self, text: str) -> str:
        """A corpus's own spacing and case would surprise the model more than what is said."""
        spaced = detokenised(text) if has_loose_tokens(text) else text.strip()
        return escape_special_tokens(self._tokenizer, sentence_cased(spaced))


def _score(loss: float, gain: float, truncated: bool) -> JudgeScore:
    logit = WEIGHTS[0] + WEIGHTS[1] * loss + WEIGHTS[2] * gain
    reason = f"Its loss is {loss:.2f} nats a token, and {loss + gain:.2f} without the context."
    return JudgeScore(score=(1 + math.tanh(logit / 2)) / 2, reason=reason, truncated=truncated)
