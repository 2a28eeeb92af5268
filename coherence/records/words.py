"""What a word is, in any script: for every metric, search, comparison, limit and name.

A word is a run of letters and digits with their combining marks, one character of a script that
is written without spaces, or one emoji.
"""

import re
import unicodedata

import regex

TOKENIZER = "words-1"
"""The definition's name in signatures. Raise it whenever a text would give other words."""

# Persian and the Indic scripts have joiners inside words.
_MARK = r"\p{M}\p{Grapheme_Extend}\u200d\u00ad\u2060"
# Thai, Lao, Khmer, Burmese and their like are those whose lines break by "complex context".
_UNSPACED_LETTER = (
    r"[[\p{L}\p{Nl}]&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Bopomofo}\p{Yi}"
    r"\p{Javanese}\p{Balinese}\p{Line_Break=Complex_Context}]]"
)
_UNSPACED = rf"{_UNSPACED_LETTER}[{_MARK}]*"
_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Emoji_Presentation}--[©®™‼⁉]])\X"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED_LETTER}]"

WORD = regex.compile(rf"(?V1){_LETTER}[{_LETTER}{_MARK}]*|{_UNSPACED}|{_EMOJI}")
"""Finds the words of a text as they are written."""
UNBROKEN = regex.compile(rf"(?:{WORD.pattern})+")
"""Finds what has no space or punctuation in it, such as the parts of a name."""

_ASCII_WORD = re.compile("[a-z0-9]+")
# Joiners, variation selectors and soft hyphens, and the dot that a Turkish İ leaves in lower case.
_UNSEEN = regex.compile(
    r"[\u00ad\u200c\u2060\p{Variation_Selector}]|\u200d(?!\p{Extended_Pictographic})|(?<=i)\u0307"
)
_ENDINGS = ("s", "t", "m", "d", "ll", "re", "ve")


def words(text: str) -> list[str]:
    """Split a text into words, each in one case and Unicode form. An apostrophe parts words."""
    if text.isascii():
        # The same words, several times sooner.
        return _ASCII_WORD.findall(text.lower())
    return [_folded(word) for word in WORD.findall(text)]


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    return str(_UNSEEN.sub("", unicodedata.normalize("NFKC", word).casefold()))


def word_count(text: str) -> int:
    """Count a text's words, with an English contraction counted as one."""
    return sum(word not in _ENDINGS for word in words(text))


def letters(text: str) -> str:
    """Return a text without its case, spacing or punctuation."""
    return "".join(words(unicodedata.normalize("NFKC", text)))


_PIECE = regex.compile(rf"(?V1)(?:{_UNSPACED}\p{{P}}*|[\S--{_UNSPACED_LETTER}]+)\s*")


def pieces(text: str) -> list[str]:
    """Cut a text for quoting, at spaces and between unspaced words. The pieces join to it again."""
    found: list[str] = _PIECE.findall(text)
    return found


_LOOSE_APOSTROPHE = regex.compile(rf"(?i)(?<=\w)(?: ’ ?|’ )(?=(?:{'|'.join(_ENDINGS)}|clock)\b)")
_CURLY_APOSTROPHE = regex.compile(r"(?<=\w)’(?=\w)")
# English has dashes, curly quotation marks, and in links a lone ».
_NOT_ENGLISH = regex.compile(
    r"(?V1)[[\p{L}--\p{Latin}--\p{Common}][\p{P}--\p{ASCII}--\p{Block=General_Punctuation}--[§¶·»]]"
    r"„‚‹›]"
)
_SET_APART = regex.compile(rf"(?V1)({_UNSPACED}|{_EMOJI})|[[\p{{P}}\p{{S}}]--\p{{ASCII}}]")


def spaced(text: str, *, punctuation: bool = True) -> str:
    """Prepare a text for an official scorer, which knows only spaces and ASCII's punctuation.

    Plain English changes only in case. Elsewhere spaces are put between words, and around other
    punctuation, which is dropped if `punctuation` is false. `I ’ m` becomes `i'm`.
    """
    if text.isascii():
        return text.lower()
    text = _LOOSE_APOSTROPHE.sub("'", text)
    if punctuation:
        # Not for answers: CoQA's own references have a few, and its scorer takes them as they are.
        text = _CURLY_APOSTROPHE.sub("'", text)
    is_english = not _NOT_ENGLISH.search(text)

    def set_apart(found: regex.Match[str]) -> str:
        if is_english and not found[1]:
            return str(found[0])
        return f" {found[0]} " if found[1] or punctuation else " "

    return str(WORD.sub(lambda word: _folded(word[0]), _SET_APART.sub(set_apart, text)))
