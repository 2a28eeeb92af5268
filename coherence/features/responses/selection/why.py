"""Explains a choice by the loss of each token, which is stored with the result."""

from coherence.features.responses.selection.records import Losses, OptionLoss, SelectCase
from coherence.records.explanations import Explanation


def _tokens(option: OptionLoss) -> list[tuple[str, float]]:
    merged: list[tuple[str, float]] = []
    for text, loss in zip(option.tokens, option.token_losses, strict=True):
        # The later bytes of one character are tokens without text.
        if merged and not text:
            text, loss = merged[-1][0], merged.pop()[1] + loss
        merged.append((text, loss))
    return merged


def explain_choice(case: SelectCase, losses: Losses) -> Explanation | None:
    """Give each option's tokens with their losses, GOLD first. None if the system has no tokens."""
    if not all(option.tokens for option in losses.options):
        return None
    options = list(losses.options)
    options.insert(0, options.pop(case.question.gold_position))
    token, loss = max(_tokens(options[0]), key=lambda pair: pair[1])
    gold, rival = options[0].by("mean"), min(option.by("mean") for option in options[1:])
    return Explanation(
        summary=f"GOLD's mean loss is {gold:.3f}, and the best false candidate's is {rival:.3f}. "
        f"GOLD's costliest token is “{token.strip()}”, at {loss:.1f}.",
        rows=tuple(
            {
                "Candidate": "False" if place else "GOLD",
                "Loss of each token": _tokens(option),
                "Mean": option.by("mean"),
                "Sum": option.total,
            }
            for place, option in enumerate(options)
        ),
        formats={"Loss of each token": "losses", "Mean": "number", "Sum": "number"},
        values={"gold_loss": gold, "best_false_loss": rival},
        note="Losses are in nats. The darker a token, the less the model expected it.",
    )
