"""Gives a tokenised or lower-cased text the spacing and capitals that a person would write."""

import re
import unicodedata

_QUOTES = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"'})
_WIDE = {"。": ". ", "，": ", ", "？": "? ", "！": "! ", "；": "; ", "、": ", "}
_WIDE_AFTER_LATIN = re.compile(rf"(?<=[A-Za-z]) ?([{''.join(_WIDE)}])")
_LOOSE_TOKEN = re.compile(
    r"\S (?:[.,!?。]+(?:[\s\"']|$)|n['’]t\b|['’] ?(?:s|t|m|d|ll|re|ve)\b(?!['’]))", re.IGNORECASE
)
_SPACING = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"(?<=\w) ?' ?(s|t|m|d|ll|re|ve|clock|am)\b(?!')", lambda match: f"'{match[1].lower()}"),
        (r"(?<=\w) n't\b", "n't"),
        (r"\b(gon|wan) na\b", r"\1na"),
        (r" (?=[.,!?;:%)]+(?:[\s\"']|$))", ""),
        (r"(?<=[($£€]) (?=\w)", ""),
        (r'" ([^"]+?) ?"', r'"\1"'),
    )
]
# Two plain words with a stop between them. An address has more parts than that.
_RUN_ON = re.compile(
    r"(?<!\S)([A-Za-z']*[a-z]{2}(?:[.!?](?=[A-Z][a-z]|I\b)|,))(?=[A-Za-z']++[.,!?]*+(?!\S))"
)
_ABBREVIATIONS = "".join(
    rf"(?<!\b{word}\. )" for word in (r"\w\.\w", "etc", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "vs")
)
# A word with a capital of its own, or an address, keeps its first letter.
_OPENING = re.compile(
    rf"(?:^|(?<=[.!?] )(?<!\.\. ){_ABBREVIATIONS})[^\W\d_](?![a-z]*(?:[A-Z@]|[.:/][\w/]))"
)
_FIRST_PERSON = re.compile(r"(?<![^\s\"(])i(?=['\s,!?]|\.(?!\w)|$)")


def has_loose_tokens(text: str) -> bool:
    """Whether a space parts a word from its punctuation or its clitic."""
    return bool(_LOOSE_TOKEN.search(text))


def detokenised(text: str) -> str:
    """Join punctuation and clitics to their words."""
    text = unicodedata.normalize("NFC", text).translate(_QUOTES)
    text = " ".join(_WIDE_AFTER_LATIN.sub(lambda match: _WIDE[match[1]], text).split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return _RUN_ON.sub(r"\1 ", text)


def sentence_cased(text: str) -> str:
    """Give a capital to each sentence, and to the word I."""
    return _OPENING.sub(lambda match: match[0].upper(), _FIRST_PERSON.sub("I", text))
