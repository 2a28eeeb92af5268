"""Writes tables as LaTeX that plain pdflatex compiles, whatever text they hold."""

import unicodedata
from collections.abc import Sequence
from functools import cache

_LONGEST_CAPTION, _WIDEST_CELL, _WRAPPED_LINE = 1000, 80, 42
"""In characters."""
_PAGE_LINES = 48
_STAND_IN = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathchar #1\else #2\fi}"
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


def latex_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Write a table, in several parts if it is longer than a page."""
    wraps = [any(len(row[k]) > _WIDEST_CELL for row in rows) for k in range(len(header))]
    columns = "".join("p{20em}" if is_wrapped else "l" for is_wrapped in wraps)
    # LaTeX first sets a caption on one line, and stops if that is wider than it can measure.
    title = (
        caption if len(caption) <= _LONGEST_CAPTION else caption[: _WIDEST_CELL * 3].split(". ")[0]
    )
    notes = caption.removeprefix(title).removeprefix(". ")

    def part(number: int, own: Sequence[Sequence[str]]) -> str:
        lines = [
            r"\begin{table*}",
            _STAND_IN,
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\begin{tabular}{" + columns + "}",
            r"\toprule",
            _line(header),
            r"\midrule",
            *map(_line, own),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\caption{" + ("Continued." if number else _escaped(title)) + "}",
            *([r"\par\raggedright " + _escaped(notes)] if notes and not number else []),
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    parts = (part(*each) for each in enumerate(_pages(rows)))
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\n".join(parts)


def _pages(rows: Sequence[Sequence[str]]) -> list[list[Sequence[str]]]:
    pages: list[list[Sequence[str]]] = [[]]
    used = 0
    for row in rows:
        longest = max(map(len, row))
        lines = 1 if longest <= _WIDEST_CELL else 1 + longest // _WRAPPED_LINE
        if used and used + lines > _PAGE_LINES:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += lines
    return pages


def _line(cells: Sequence[str]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


@cache
def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if " " <= character <= "~" or character in _KNOWN:
        return character
    if unicodedata.category(character) in ("Cc", "Cf", "Cs"):
        return ""
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha()):
        return rf"\unicodeor{{{character}}}{{[U+{ord(character):04X}]}}"
    accented = rf"\{_ACCENTS[marks[0]]}{{{letter}}}" if marks and marks[0] in _ACCENTS else letter
    is_exact = len(marks) == 1 and accented != letter
    return accented if is_exact else rf"\unicodeor{{{character}}}{{{accented}}}"
