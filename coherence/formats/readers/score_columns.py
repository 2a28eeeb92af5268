"""Which numeric columns are people's ratings and which are metrics, and the numbers in them."""

import re
from collections.abc import Iterable
from typing import Any

from coherence.formats.fields import META, Row, labelled, unpacked
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles

OVERALL = "overall"

_ASPECT = re.compile(
    r"overall(quality)?|quality|appropriate(ness)?|relevan(ce|t)|fluen(cy|t)|coheren(ce|t)"
    r"|grammar|grammaticality|natural(ness)?|engag(ing|ingness|ement)|informative(ness)?"
    r"|consisten(cy|t)|adequacy|empath(y|etic)|safe(ty)?|helpful(ness)?|harmless(ness)?|honesty"
    r"|correctness|specific(ity)?|sensible(ness)?|interesting(ness)?|human(ness|likeness)"
    r"|grounded(ness)?|factual(ity)?|faithful(ness)?|understand(able|ability|ing)|clarity"
    r"|polite(ness)?|useful(ness)?|satisfaction|lik(e)?ab(le|ility)|creativity|completeness"
    r"|concise(ness)?|readability|truthful(ness)?"
)
_RATER_WORDS = re.compile(
    r"raters?|annotators?|humans?|people|workers?|ratings?|mos|likert"
    r"|annotations|judge?ments"
)
_FILLER_WORDS = re.compile(r"scores?|mean|average|avg|judge|answer|expert|turker|crowd|r|\d+")
_METRIC_WORDS = re.compile(
    r"\w*(bleu|rouge|meteor|bert|bart|gpt|embedding)\w*|cider|chrf|ter|nist|comet|mauve|ruber|usr"
    r"|adem|deb|fed|dynaeval|unieval|geval|llm|llama|claude|gemini|prometheus|reward|rm|metrics?"
    r"|auto|automatic|pred|predicted|model|perplexity|ppl|nll|loss|logprob|loglikelihood|distinct"
    r"|dist|entropy|f|em|acc|accuracy|precision|recall|similarity|sim|cosine|extrema|greedy|nli"
)
_BOOKKEEPING_WORDS = re.compile(
    r"ids?|idx|index|no|nr|number|num|n|count|time|timestamp|seconds|secs?|ms|latency|duration"
    r"|date|year|at|length|len|tokens|words|turns?|seed|temperature|size|params|version|cost"
    r"|price|age|fold|batch|position|order|step|epoch|std|sd|unnamed|row|max|min"
)
_MISSING = re.compile(r"n/?a\b.*|nan|null|none|[-–—.?]+|#n/a", re.IGNORECASE)


def words_of(name: str) -> list[str]:
    """Split a column's name into lower-case words and numbers."""
    return re.findall(r"[^\W\d_]+|\d+", snake(name))


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in words_of(name))


def _subject(name: str) -> str:
    """What a column rates: 'fluency' of 'human_fluency_2', and nothing of 'rater 1'."""
    plain = (_RATER_WORDS, _FILLER_WORDS)
    return "_".join(w for w in words_of(name) if not any(each.fullmatch(w) for each in plain))


def is_bookkeeping(name: str) -> bool:
    """Tell whether a column is marked as meta, or is named like an id, a time or a count."""
    return name.startswith(META) or _has_word(name, _BOOKKEEPING_WORDS)


def names_a_metric(name: str) -> bool:
    """Tell whether a column is named like an automatic metric, such as 'BLEU' or 'my_score'."""
    words = words_of(name)
    own = "score" in words or squashed(name).endswith("score")
    return not is_bookkeeping(name) and (_has_word(name, _METRIC_WORDS) or own)


def names_people(name: str) -> bool:
    """Tell whether a column is named like people's ratings, such as 'rater 2' or 'rating'.

    A plain 'rater' is not, as that column says who rated.
    """
    subject = squashed(_subject(name))
    if squashed(name) in map(squashed, roles.RATER) or (subject and not _ASPECT.fullmatch(subject)):
        return False
    return _has_word(name, _RATER_WORDS) or bool(re.fullmatch(r"(judge|score)\d+", squashed(name)))


def names_an_aspect(name: str) -> bool:
    """Tell whether a column is named after a quality that is rated, such as 'fluency'."""
    return bool(_ASPECT.fullmatch(squashed(_subject(name)))) and "judge" not in words_of(name)


def rating_columns(row: Row) -> list[str]:
    """Return the columns that may hold people's ratings, going by their names."""
    return [*labelled(row, "score")] or [
        name
        for name in row.raw
        if names_people(name)
        or names_an_aspect(name)
        or squashed(name) in ("score", "scores", "meanscore", "answerscore")
    ]


def aspect_of(name: str, *, alone: bool) -> str | None:
    """Return the aspect that a column rates, or None where its name does not say."""
    name = name.removeprefix("score.")
    subject = _subject(name)
    return subject if subject and (names_an_aspect(name) or not alone) else None


def numbers_in(cell: Any) -> tuple[list[float], int]:
    """Return the numbers in a cell, however it wraps them, and how many values are not numbers."""
    cell = unpacked(cell.strip() if isinstance(cell, str) else cell)
    if cell is None or cell == "":
        return [], 0
    if isinstance(cell, dict):
        # Label Studio wraps a rating in an object, beside bookkeeping. Else the keys are raters.
        inner = Row(cell).get("rating", "score", "number", "value", "choices")
        return numbers_in(list(cell.values()) if inner is None else inner)
    if isinstance(cell, list):
        found = [numbers_in(each) for each in cell]
        return [n for numbers, _ in found for n in numbers], sum(odd for _, odd in found)
    if (number := number_or_none(int(cell) if type(cell) is bool else cell)) is not None:
        return [number], 0
    text = str(cell)
    if named := re.fullmatch(r"(\d+)\s*(?:[-–:=(]\s*[^\W\d]\D*|/\s*\d+|stars?)", text):
        return [float(named[1])], 0
    pieces = re.split(r"\s*[;|]\s*|,\s+|\s+|,(?=.*,)|(?<=,\d),", text.strip("()"))
    if len(pieces) > 1 and None not in (numbers := [number_or_none(each) for each in pieces]):
        return [number for number in numbers if number is not None], 0
    return [], 1


def ratings_in(cell: Any, name: str, out: Collector) -> list[float]:
    """Return a cell's ratings, and count a value such as N/A as one missing rating."""
    numbers, odd = numbers_in(cell)
    if odd:
        out.left_out["ratings that are no numbers"] += odd
        out.warn(f"A rating of {quoted(name)} is no number, and was left out")
    return numbers


def metrics_of(row: Row, names: Iterable[str], out: Collector) -> dict[str, float]:
    """Return the row's scores in these columns, by the metric's name."""
    found = {}
    for name in names:
        if (cell := row.use(name, "metric")) is None or cell == "":
            continue
        if (number := number_or_none(cell)) is not None:
            found[metric_name(name)] = number
        else:
            out.left_out["scores that are no numbers"] += 1
            out.warn(f"A value of {quoted(metric_name(name))} is no number, and was left out")
    return found


def metric_name(column: str) -> str:
    """Return the name under which a column's metric is stored: 'bleu' for 'metric.BLEU'."""
    return snake(column.removeprefix("metric."))


def is_missing(cell: Any) -> bool:
    """Tell whether a cell is empty, or holds a placeholder such as 'N/A' or a dash."""
    return cell in (None, "") or bool(_MISSING.fullmatch(str(cell)[:40]))


def is_numeric(cells: Iterable[Any]) -> bool:
    """Whether most of a column's filled cells hold numbers."""
    filled = [cell for cell in cells if not is_missing(cell)]
    counted = sum(type(cell) is not bool and bool(numbers_in(cell)[0]) for cell in filled)
    return counted > 0 and 2 * counted >= len(filled)
