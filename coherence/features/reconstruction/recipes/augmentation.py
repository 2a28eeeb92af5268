"""Augments the orderer's training dialogues with kinds of input that a written corpus lacks."""

import random
import re
from collections.abc import Sequence

from coherence.records.items import Turn

_CLAUSE_BREAK = re.compile(
    r"(?<=[,.!?])\s+(?=\w)|(?<=\w)\s+(?=(?:and|but|because|so|that|when|which|if)\s)"
)
_FILLERS = ("uh,", "uh,", "uh,", "um,", "you know,", "I mean,", "like,")
_OPENERS = ("Well,", "Yeah,", "Uh,", "Um,", "Oh,")
_JOINERS = ("and", "and", "and, uh,", "but", "but, uh,", "so,", "uh,")
_TRAILERS = ("and,", "but,", "so,", "and, uh,", "you know,")
_BACKCHANNELS = (
    *("Uh-huh.",) * 5,
    *("Yeah.",) * 4,
    *("Right.", "Okay.", "Oh.", "Um.", "Huh.", "Yes.", "Sure.", "I see.", "[Laughter]."),
    *("Oh, yeah.", "Oh, really.", "Oh, okay.", "Yeah, yeah.", "That's right.", "Well,", "Yeah,"),
)


def random_window(turns: Sequence[Turn], longest: int, rng: random.Random) -> Sequence[Turn]:
    """Return up to `longest` consecutive turns from anywhere, so that any speaker may open."""
    length = rng.randint(min(3, len(turns), longest), min(len(turns), longest))
    start = rng.randint(0, len(turns) - length)
    return turns[start : start + length]


def rename_speakers(turns: Sequence[Turn]) -> list[Turn]:
    """Give the speakers names that tell them apart and say nothing of who opens."""
    return [Turn(speaker=turn.speaker and f"Name {turn.speaker}", text=turn.text) for turn in turns]


def hide_speakers(turns: Sequence[Turn]) -> list[Turn]:
    """Remove the speaker names."""
    return [Turn(speaker="", text=turn.text) for turn in turns]


def as_speech(turns: Sequence[Turn], rng: random.Random) -> list[Turn]:
    """Rewrite an excerpt like a transcript of speech, with disfluencies and backchannels."""
    texts: list[str] = []
    unfinished = {0: False, 1: False}
    length = rng.choice((3, 3, 3, 4, 4, 5, 5, 6, 7))
    for turn in turns[rng.randint(0, max(0, len(turns) - 3)) :]:
        for number, piece in enumerate(pieces := _split_clauses(turn.text, rng)):
            if number:
                texts.append(rng.choice(_BACKCHANNELS))
            side = len(texts) % 2
            resumes = number > 0 or unfinished[side]
            unfinished[side] = rng.random() < (0.75 if number < len(pieces) - 1 else 0.12)
            texts.append(
                _with_disfluencies(piece, rng, resumes=resumes, breaks_off=unfinished[side])
            )
        if len(texts) >= length:
            break
    speakers = rng.choice(("AB", "BA"))
    return [Turn(speaker=speakers[k % 2], text=text) for k, text in enumerate(texts[:length])]


def _split_clauses(text: str, rng: random.Random) -> list[str]:
    pieces: list[str] = []
    for clause in _CLAUSE_BREAK.split(text):
        long_enough = pieces and min(len(pieces[-1].split()), len(clause.split())) >= 4
        if not pieces or (long_enough and rng.random() < 0.6):
            pieces.append(clause)
        else:
            pieces[-1] += f" {clause}"
    return pieces


def _with_disfluencies(text: str, rng: random.Random, *, resumes: bool, breaks_off: bool) -> str:
    words: list[str] = []
    for word in text.split():
        if words and word.isalpha() and words[-1].isalpha() and rng.random() < 0.08:
            words[-1] += ","
            words.append(rng.choice(_FILLERS))
        if word.isalpha() and len(word) <= 3 and rng.random() < 0.08:
            words.append(f"{word},")
        words.append(word)
    text = " ".join(words)
    if rng.random() < (0.5 if resumes else 0.3):
        text = f"{rng.choice(_JOINERS if resumes else _OPENERS)} {text}"
    if breaks_off:
        text = text.rstrip(" .,!?") + ","
        if rng.random() < 0.3:
            text += f" {rng.choice(_TRAILERS)}"
    elif not text.endswith((".", "?", "!")):
        text = text.rstrip(" ,") + "."
    lower = resumes and rng.random() < 0.75 and not text.startswith(("I ", "I'", "I,"))
    return (text[:1].lower() if lower else text[:1].upper()) + text[1:]
