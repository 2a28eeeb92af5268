"""Escaping users' text for LaTeX, so that plain pdflatex compiles whatever it holds."""

import unicodedata
from functools import cache

PREAMBLE = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathchar #1\else #2\fi}"
"""Sets a character under XeLaTeX and LuaLaTeX, and a stand-in for it under pdflatex."""

_GREEK = zip(
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
    strict=True,
)
_SIGNS = {"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "≈": "approx", "→": "to", "·": "cdot"}
_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's closing \\ or a rule, LaTeX would read these as its options.
    "[": "{[}",
    "*": "{*}",
    # Some languages' packages make a command of it.
    '"': "''",
    "−": "$-$",
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"$\\{name}$" for character, name in (*_GREEK, *_SIGNS.items())},
}
_KNOWN = "‘’“”–—…¡¿ßæÆœŒøØłŁı"
"""What pdflatex reads from UTF-8 with its default fonts, besides accented letters."""
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0304": "=",
    "\u0306": "u",
    "\u0307": ".",
    "\u0308": '"',
    "\u030a": "r",
    "\u030b": "H",
    "\u030c": "v",
    "\u0323": "d",
    "\u0327": "c",
}


def latex_text(text: str) -> str:
    """Escape a text, as one line. It needs `PREAMBLE` before it."""
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


@cache
def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if " " <= character <= "~" or character in _KNOWN:
        return character
    if unicodedata.category(character) in ("Cc", "Cf", "Cs"):
        return ""
    letter, *marks = unicodedata.normalize("NFD", character)
    if not (letter.isascii() and letter.isalpha()):
        return rf"\unicodeor{{{character}}}{{[U+{ord(character):04X}]}}"
    accented = rf"\{_ACCENTS[marks[0]]}{{{letter}}}" if marks and marks[0] in _ACCENTS else letter
    is_exact = len(marks) == 1 and accented != letter
    return accented if is_exact else rf"\unicodeor{{{character}}}{{{accented}}}"
