"""Writes the Markdown datasheet that documents a frozen version of a set."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from coherence.features.curation.raters import AGREEMENT_LABELS, Agreement
from coherence.features.curation.rules import describe_rule
from coherence.records.curation import CuratedSet, State
from coherence.records.datasets import Dataset
from coherence.records.items import Question
from coherence.records.texts import redacted
from coherence.records.version import __version__

_RATERS = re.compile(r"(?<=^## Raters\n\n)(?:- .*\n)+", re.MULTILINE)
_RATERS_WORK = re.compile(r"^- .*: (([\d,]+) judgements.*)$", re.MULTILINE)
_MODEL = re.compile(r"(?<=^- Method: )(\w+ with )(.+)(?=, \d+ candidates at a time)", re.MULTILINE)


def datasheet_of(version: Dataset, *, name_raters: bool = False) -> str | None:
    """Return a version's datasheet for sharing, with pseudonyms unless `name_raters` is set."""
    if (text := version.source.details.get("datasheet")) is None:
        return None
    text = _MODEL.sub(lambda found: found[1] + redacted(found[2]), text)
    return text if name_raters else _RATERS.sub(_pseudonymous, text)


def _pseudonymous(section: re.Match[str]) -> str:
    # The order of their names would give the raters away.
    lines = sorted(_RATERS_WORK.findall(section[0]), key=lambda f: (-int(f[1].replace(",", "")), f))
    return "".join(f"- Rater {number}: {work}\n" for number, (work, _) in enumerate(lines, 1))


def _text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>$|~])", r"\\\1", " ".join(str(value).split()))


def _section(title: str, lines: Sequence[str]) -> str:
    return f"## {title}\n\n" + "".join(f"- {_text(line)}\n" for line in lines)


def datasheet(
    name: str,
    digest: str,
    curated: CuratedSet,
    questions: Sequence[Question],
    states: Mapping[State, int],
    agreement: Agreement,
    changes: Sequence[str],
) -> str:
    """Write the datasheet of a new version.

    Args:
        name: The version's name.
        digest: The hash of its questions.
        states: How many of the set's questions are in each state.
        changes: What differs from the version before, one sentence each.
    """
    dropped = states.get("dropped", 0)
    contents = [
        f"{len(questions):,} response-selection questions, each with GOLD and "
        f"{curated.judging.false_needed} false candidates.",
        f"Left out: {sum(states.values()) - len(questions) - dropped:,} with too few false "
        f"candidates, and {dropped:,} whose GOLD was found wanting.",
        "Questions with the same group come from one dialogue: resample them together.",
        f"SHA-256 of the contents: {digest}",
        f"Made with Coherence {__version__}.",
    ]
    sections = [
        f"# {_text(name)}\n",
        _section("Contents", contents),
        _section("Sources and licences", _sources(curated)),
        _section("Retrieval", _retrieval(curated, questions)),
        _section("Raters", _raters(agreement)),
        _section("Rule", [describe_rule(curated.judging), "A curator's ruling is final."]),
        _section("Guidelines", list(filter(str.strip, curated.judging.guidelines.splitlines()))),
        _section("Agreement", _agreement(agreement)),
    ]
    if changes:
        sections.append(_section("Changes from the version before", changes))
    return "\n".join(sections)


def _sources(curated: CuratedSet) -> list[str]:
    return [
        f"{source.role.capitalize()}: {source.name}"
        + (f" (hash {source.hash[:12]})" if source.hash else "")
        + (", model-written" if source.model_written else "")
        + f". Licence: {(source.licence or 'not recorded').rstrip('.')}. {source.citation or ''}"
        for source in curated.sources
    ]


def _retrieval(curated: CuratedSet, questions: Sequence[Question]) -> list[str]:
    origins = Counter(c.origin for question in questions for c in question.candidates)
    tally = ", ".join(f"{origin} {count:,}" for origin, count in origins.most_common())
    lines, mining = [f"False candidates by origin: {tally}."], curated.mining
    if curated.repositories:
        model = f" with {mining.model}" if mining.method in ("dense", "hybrid") else ""
        lines += [
            f"Method: {mining.method}{model}, {mining.k} candidates at a time.",
            f"Context: {mining.context_turns} turns. GOLD: {mining.gold} eligible turn, "
            f"{mining.min_words} to {mining.max_words} words. Seed: {mining.seed}.",
        ]
        if mining.spacing != "keep":
            lines.append("Tokenised text was given ordinary spacing and capitals.")
        if mining.case != "keep":
            lines.append(f"All text was put in {mining.case} case.")
    return lines


def _raters(agreement: Agreement) -> list[str]:
    return [
        f"{rater.name}: {rater.judgements:,} judgements"
        + (
            f", missed {rater.golds_missed} of {rater.golds_seen} hidden GOLDs"
            * bool(rater.golds_seen)
        )
        + (", excluded." if rater.excluded else ".")
        for rater in agreement.raters
    ]


def _agreement(agreement: Agreement) -> list[str]:
    lines = [
        f"{AGREEMENT_LABELS[name]}: {figure.value:.3f}"
        + ("" if figure.low is None else f" (95% interval {figure.low:.3f} to {figure.high:.3f})")
        + f", over {figure.n:,} replies."
        for name, figure in agreement.metrics.items()
        if figure.value is not None
    ]
    return lines or [f"Not measured. {agreement.metrics['fleiss_kappa'].note}"]
