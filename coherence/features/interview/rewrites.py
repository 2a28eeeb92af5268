"""Rewrites questions to be self-contained, and decides when a rewrite is asked instead."""

from collections.abc import Sequence

from coherence.features.interview.question_generator import extract_question, rewrite_prompt
from coherence.features.interview.records import Generate, Pair, QaCase
from coherence.features.interview.scoring import content_words
from coherence.features.interview.settings import AnswerSettings


def add_rewrites(
    cases: Sequence[QaCase], settings: AnswerSettings, generate: Generate
) -> list[QaCase]:
    """Have a model rewrite each question that has a history and no rewrite yet."""
    prompts = {
        (number, exchange.id): rewrite_prompt(settings.rewrite_prompt, case.conversation, index)
        for number, case in enumerate(cases)
        for index, exchange in enumerate(case.conversation.exchanges)
        if index and exchange.id not in case.rewrites
    }
    rewrites = [dict(case.rewrites) for case in cases]
    for (number, key), text in zip(prompts, generate(list(prompts.values())), strict=True):
        # A reply that asks nothing is an answer or a remark, and no rewrite.
        if set("?？؟").intersection(question := extract_question(text)):
            rewrites[number][key] = question
    pairs = zip(cases, rewrites, strict=True)
    return [case.model_copy(update={"rewrites": own}) for case, own in pairs]


def rewrite_to_ask(
    case: QaCase, index: int, history: Sequence[Pair], settings: AnswerSettings
) -> str | None:
    """Return the rewrite to ask in place of question `index`, or None to ask the original.

    By default only an unresolved question is replaced: its rewrite takes a word from an earlier
    reference, and neither the title nor the `history` that the system is shown has that word.
    """
    conversation = case.conversation
    exchange = conversation.exchanges[index]
    rewrite = case.rewrites.get(exchange.id)
    if rewrite is None or rewrite == exchange.question:
        return None
    if settings.replace == "always":
        return rewrite
    earlier = " ".join(each.answer.text for each in conversation.exchanges[:index])
    known = [conversation.title, conversation.section, exchange.question]
    known += [text for pair in history for text in pair]
    lost = (content_words(rewrite) & content_words(earlier)) - content_words(" ".join(known))
    return rewrite if lost else None
