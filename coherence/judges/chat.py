"""Judges that follow a rubric: a chat model on this computer, or one on a server."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.models import noted_precision
from coherence.backends.replies import without_reasoning
from coherence.backends.reply_prompts import load_language_model
from coherence.backends.server_model import Completion, ServerChatModel, concurrently
from coherence.judges.caching import ScoreCache
from coherence.judges.judge import JudgeScore, ReplyInContext, ReplyPair
from coherence.judges.rubrics import Choices, Rubric
from coherence.records.errors import InputError

_VERSION = "1"
"""Raise it whenever the prompt's layout, or the reading of an answer, changes."""
_LOCAL_ANSWER_TOKENS = 48
_SERVED_ANSWER_TOKENS = 300
"""Some models explain themselves before they give the score, whatever they are told."""


def _weighted(choices: Choices, weights: Mapping[str, float], reason: str) -> JudgeScore:
    total = sum(weights.values())
    if not total > 0:
        raise InputError("The model gave none of the scores any probability. Choose another judge.")
    chances = {answer: weights.get(answer, 0.0) / total for answer in choices.values}
    mean = sum(choices.values[answer] * chance for answer, chance in chances.items())
    rounded = {answer: round(chance, 4) for answer, chance in chances.items()}
    return JudgeScore(score=round(mean, 9), reason=reason, probabilities=rounded)


class _ChatJudge(ABC):
    def __init__(self, name: str, rubric: Rubric, provenance: Mapping[str, str]) -> None:
        self.rubric, self.scale = rubric, rubric.scale
        self.needs_references = rubric.needs_references
        self.provenance = {"model": name, **provenance, "rubric": rubric.text, "version": _VERSION}
        self._cache = ScoreCache(self.provenance, reads_references=self.needs_references)

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
        return self._cache.scores(replies, self._ask)

    def prefer(self, pairs: Sequence[ReplyPair]) -> list[JudgeScore]:
        """Score each pair: 1 if the first reply is better, 0 if the second, and 0.5 for a tie."""
        return self._cache.scores(pairs, self._ask)

    @abstractmethod
    def _ask(self, items: Sequence[ReplyInContext]) -> list[JudgeScore]: ...


@dataclass
class _Explanation:
    """A decoding rule: the model says its likeliest answer, and goes on as it likes."""

    answer: list[int]
    ends: Sequence[int]
    tokens: list[int] = field(default_factory=list)
    limit: int = _LOCAL_ANSWER_TOKENS

    @property
    def finished(self) -> bool:
        return len(self.tokens) >= self.limit or any(t in self.ends for t in self.tokens[-1:])

    def allowed(self) -> Sequence[int] | None:
        return self.answer[len(self.tokens) :][:1] or None

    def advance(self, token: int) -> None:
        self.tokens.append(token)


class LocalChatJudge(_ChatJudge):
    """A Hugging Face model. Its score is the mean of the scale, weighted by its probabilities."""

    def __init__(self, name: str, rubric: Rubric, precision: str = "float32") -> None:
        pretrained = load_language_model(name, precision, chat=False)
        super().__init__(name, rubric, pretrained.provenance | noted_precision(precision))
        self._model = TextGenerator(pretrained)
        # Models without a chat template, such as FLAN-T5, answer in a word and stop.
        self._explains = bool(pretrained.tokenizer.chat_template)

    def _ask(self, items: Sequence[ReplyInContext]) -> list[JudgeScore]:
        choices = self.rubric.choices_for(items[0])
        prompts, cuts = zip(*map(self._prompt, items), strict=True)
        spellings = sorted({form for answer in choices.values for form in (answer, answer.title())})
        rows = self._model.likelihoods(prompts, spellings)
        chances = [self._chances(dict(zip(spellings, row, strict=True))) for row in rows]
        reasons = self._reasons(prompts, [max(each, key=each.__getitem__) for each in chances])
        scores = []
        for each, reason, cut in zip(chances, reasons, cuts, strict=True):
            weights = {a: sum(each[form] for form in {a, a.title()}) for a in choices.values}
            scores.append(_weighted(choices, weights, reason).model_copy(update={"truncated": cut}))
        return scores

    def _chances(self, likelihoods: Mapping[str, float]) -> dict[str, float]:
        chances = {answer: math.exp(value) for answer, value in likelihoods.items()}
        # Where each digit is a token, an answer that begins with 1 may go on to be 10.
        if {"1", "10"} <= chances.keys():
            one, ten = self._model.ids("1"), self._model.ids("10")
            if ten[: len(one)] == one:
                chances["1"] = max(chances["1"] - chances["10"], 0.0)
        return chances

    def _prompt(self, item: ReplyInContext) -> tuple[Prompt, bool]:
        """The prompt with as many of the last turns as fit, and whether any was left out."""

        def prompt(skipped: int) -> Prompt:
            text = self.rubric.prompt(item, reason=self._explains, skipped_turns=skipped)
            return self._model.prompt(text)

        def fits(candidate: Prompt) -> bool:
            needed = self._model.needed(candidate, _LOCAL_ANSWER_TOKENS if self._explains else 4)
            return needed <= self._model.pretrained.max_tokens

        if fits(whole := prompt(0)):
            return whole, False
        skipped = bisect_left(range(len(item.context)), True, key=lambda k: fits(prompt(k)))
        if skipped == len(item.context):
            raise InputError(
                f"The rubric, the last turn and the reply are more than the "
                f"{self._model.pretrained.max_tokens:,} tokens that the judge can read. Shorten "
                "the rubric, or choose a judge that reads more."
            )
        return prompt(skipped), True

    def _reasons(self, prompts: Sequence[Prompt], answers: Sequence[str]) -> list[str]:
        if not self._explains:
            return [""] * len(prompts)
        rules = [_Explanation(self._model.ids(answer), self._model.ends) for answer in answers]
        self._model.write(prompts, rules)
        decode = self._model.tokenizer.decode
        return [decode(rule.tokens, skip_special_tokens=True).strip() for rule in rules]


class ServedChatJudge(_ChatJudge):
    """A model on a server. Where the server gives no probabilities, the written score counts."""

    def __init__(self, name: str, rubric: Rubric) -> None:
        self._served = ServerChatModel(name)
        self._alternatives = self._served.most_alternatives()
        own = {"top_logprobs": str(self._alternatives)}
        super().__init__(name, rubric, self._served.provenance | own)

    def _ask(self, items: Sequence[ReplyInContext]) -> list[JudgeScore]:
        prompts = [self.rubric.prompt(item, reason=True) for item in items]
        answers = concurrently(self._chat, prompts)
        return [_read(self.rubric.choices_for(items[0]), answer.usable()) for answer in answers]

    def _chat(self, prompt: str) -> Completion:
        return self._served.chat(prompt, _SERVED_ANSWER_TOKENS, alternatives=self._alternatives)


def _read(choices: Choices, answer: Completion) -> JudgeScore:
    found = choices.find(answer.text)
    if found is None or (value := choices.value_of(found[1])) is None:
        raise InputError(
            f"The judge was asked for {choices.request}, and answered {answer.text[:200]!r}."
        )
    weights = _alternatives_to(found[1], choices, answer)
    # Where each digit is a token, the probability of 1 includes that of 10.
    ambiguous = "10" in choices.values and "1" in weights and "10" not in weights
    if ambiguous or not weights.get(found[1].lower()):
        return JudgeScore(score=value, reason=answer.text)
    return _weighted(choices, weights, answer.text)


def _alternatives_to(written: str, choices: Choices, answer: Completion) -> Mapping[str, float]:
    """The probability of each possible answer, at the token where the model wrote its own."""
    weights: dict[str, float] = defaultdict(float)
    whole = "".join(token for token, _ in answer.tokens)
    # The tokens may include the reasoning, and may spell rare characters otherwise.
    text = answer.text if answer.text in whole else without_reasoning(whole)
    if (found := choices.find(text)) and found[1] == written:
        ends = list(accumulate(len(token) for token, _ in answer.tokens))
        _, others = answer.tokens[bisect_right(ends, whole.rfind(text) + found.start(1))]
        for token, log_probability in others:
            if (other := token.strip(" \n*[(\"'.,:").lower()) in choices.values:
                weights[other] += math.exp(log_probability)
    return weights
