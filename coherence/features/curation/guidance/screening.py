"""Sets aside the questions whose GOLD is generic, or does not follow from its context."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean

from coherence.features.curation.guidance.model import Asked, fits
from coherence.features.curation.text import content_words
from coherence.judges.judge import Judge
from coherence.judges.reply_fit import ReplyFit
from coherence.records.curation import QuestionBase, SetAsideQuestion
from coherence.records.items import Turn
from coherence.records.words import words

REASONS = {
    "generic": "GOLD is so generic that it would suit many conversations",
    "does not follow": "GOLD does not seem to follow from its context",
}
GENERIC_FROM = 0.45
FOLLOWS_FROM = 0.15
_BATCH = 32

_PLEASANTRIES = frozenset(
    words(
        "ah alright bye certainly course exactly fine good goodbye great hello hi hmm idea know "
        "lot madam maybe much nice oh ok okay please problem really right see sir sorry sounds "
        "sure thank thanks think true welcome well wow yeah yep yes"
    )
)
# Unrelated to any set's questions, and each calls for another kind of reply.
_ELSEWHERE = tuple(
    (Turn(speaker="A", text=text),)
    for text in (
        "Have you fed the goats yet?",
        "Could you hold the ladder for a minute?",
        "Shall we take the ferry instead?",
        "My sister has just had twins.",
        "The boiler broke down again last night.",
        "Here is your receipt.",
        "Thank you for watering the plants.",
        "Sorry, I trod on your glasses.",
        "I think this wallpaper is too dark.",
        "You should turn left after the bridge.",
        "Why did the choir stop rehearsing?",
        "What did you make of the exhibition?",
    )
)


def screen(
    model: Judge, stems: Iterable[QuestionBase], wanted: int | None
) -> Iterator[QuestionBase | SetAsideQuestion]:
    """Yield each question, or why it is set aside, until `wanted` of them have passed."""
    stems, passed = iter(stems), 0
    while batch := list(islice(stems, min(_BATCH, 2 * (wanted - passed)) if wanted else _BATCH)):
        for found in _screened(model, batch):
            yield found
            passed += isinstance(found, QuestionBase)
            if passed == wanted:
                return


def _screened(
    model: Judge, stems: Sequence[QuestionBase]
) -> Iterator[QuestionBase | SetAsideQuestion]:
    golds = [stem.gold for stem in stems]
    asked = [Asked(stem.context, stem.gold, [stem.gold]) for stem in stems]
    # Only for this judge is the score a probability, and a further context nearly free.
    if isinstance(model, ReplyFit):
        asked += [Asked(context, "", golds) for context in _ELSEWHERE]
    scores = fits(model, asked)
    for place, stem in enumerate(stems):
        (fit,), others = scores[place], [row[place] for row in scores[len(stems) :]]
        elsewhere = fmean(others) if others else None
        if (elsewhere or 0) >= GENERIC_FROM or _PLEASANTRIES.issuperset(content_words(stem.gold)):
            yield SetAsideQuestion(stem=stem, reason="generic", fit=fit, fit_elsewhere=elsewhere)
        elif fit < FOLLOWS_FROM:
            yield SetAsideQuestion(
                stem=stem, reason="does not follow", fit=fit, fit_elsewhere=elsewhere
            )
        else:
            yield stem
