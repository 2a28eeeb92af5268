"""A judge on a mock server, and rated replies for it to score."""

import math
import re

from coherence.records.items import RatedReply
from tests.features.responses.selection.tiny import turns


def answer(*tokens):
    """A choice with probabilities. A token is its text, or its alternatives, likeliest first."""
    tokens = [{token: 1.0} if isinstance(token, str) else token for token in tokens]
    content = [
        {
            "token": next(iter(each)),
            "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in each.items()],
        }
        for each in tokens
    ]
    text = "".join(each["token"] for each in content)
    return {"message": {"content": text}, "logprobs": {"content": content}}


def by_stars(prompt):
    """Scores a reply by its stars. Of two it prefers the one with more, and else the first."""
    replies = re.findall(r"[rR]eply:\n(.*)", prompt)
    stars = [reply.count("★") for reply in replies]
    if len(stars) == 2:
        choice = "second" if stars[1] > stars[0] else "first"
        other = {"first": "second", "second": "first"}[choice]
        return answer({choice: 0.9, other: 0.1}, ". It shines more.")
    return answer(str(stars[0]), f". I count {stars[0]} stars.") if stars else "six"


def starred(contexts=6):
    """Two systems' replies, with made-up ratings that follow the stars."""
    return [
        RatedReply(
            id=f"{system}-{k}",
            group=str(k),
            system=system,
            context=turns(f"Question {k}?"),
            reply="★" * stars,
            ratings={"overall": (stars, min(stars + k % 2, 5))},
        )
        for k in range(contexts)
        for system, stars in (("dim", 1 + k % 3), ("bright", 3 + k % 3))
    ]
