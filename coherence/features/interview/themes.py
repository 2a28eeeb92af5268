"""Tells what an answer is about, such as an award or an illness, and asks for it in other words."""

import re
from collections.abc import Iterable

from coherence.features.interview.scoring import content_words

_THEMES = {
    "What recognition was given?": "award prize nominat honou?r medal grammy induct ranked voted",
    "Who passed away, and how?": "died death dead. killed funeral buried suicide murder",
    "Where did their life begin?": "born. birth grew. childhood",
    "Who was the spouse or partner?": "marri wife husband divorc wedding girlfriend boyfriend",
    "Who was in the family?": "father mother parents sons?. daughter brother sister children",
    "Where were they educated?": "school college universit studied graduat degree academy",
    "How successful was it commercially?": "chart billboard peak platinum copies sold. gross "
    "hits?.",
    "How was it received?": "review critic prais acclaim controvers",
    "What legal trouble was there?": "court. lawsuit sued. arrest charged trial prison guilty "
    "police",
    "What health problem was there?": "injur surgery cancer hospital illness diagnos suffer drug",
    "Where did they play live?": "tour(s|ed|ing)?. concert festival perform gigs?.",
    "What did they do in politics?": "elect(ed|ion) vote senat campaign presiden govern minister "
    "congress parliament",
    "What happened in the military fighting?": "wars?. battle army troops attack command regiment "
    "navy forces",
    "What was the result of the contest?": "won. wins?. defeat champion beat. lost. victor",
    "What were the statistics?": "goals?. points yards scored touchdown runs. batting averag "
    "wicket",
    "How much money was involved?": "dollars million salary paid. fund",
    "What job did they take?": "signed contract hired appointed joined traded drafted served",
    "Who departed?": "left. leav quit. retire resign disband split fired replac",
    "Where did they go?": "moved travel returned arrived emigrat visit",
    "What did they act in on screen?": "film movie role starr series episode televis cast.",
    "What writing did they author?": "books?. novel publish wrote poem essay",
    "What music did they put out?": "album record releas single song",
    "What did they set up?": "founded formed establish created launch built",
    "Who did they work with?": "collaborat produc featur duet partner",
    "What inspired it?": "influenc inspir style",
    "What was the religion?": "church god. christian catholic jewish faith",
    "What was their opinion?": "believ argued thought felt. opposed support",
    "What did they plan?": "announc decided agreed wanted",
    "What did anyone remark?": "said. stated told. explain comment described",
    "What was the reason?": "because due.",
}
"""A question for each theme, and how the words begin that show it. A full stop ends a word."""
_PATTERNS = {
    question: re.compile(r"\b({})".format(stems.replace(" ", "|").replace(".", r"\b")), re.I)
    for question, stems in _THEMES.items()
}


def theme_questions(reference: str, tried: Iterable[str]) -> list[str]:
    """Return a question for each theme of the reference. None has a content word of it.

    Args:
        reference: The answer that is wanted.
        tried: The question, and the wrong answer. A theme that they have too tells less, and so
            comes last.
    """
    known, own = " ".join(tried), content_words(reference)
    found = [
        question
        for question, pattern in _PATTERNS.items()
        if pattern.search(reference) and own.isdisjoint(content_words(question))
    ]
    return sorted(found, key=lambda question: bool(_PATTERNS[question].search(known)))
