"""Writes the Markdown datasheet that documents a frozen version of a set."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from coherence.features.curation.raters import AGREEMENT_LABELS, Agreement, describe_second_opinion
from coherence.features.curation.review import open_points
from coherence.features.curation.rules import describe_rule, judgements_by_reply
from coherence.records.curation import CuratedSet, SetAsideQuestion, State
from coherence.records.datasets import Dataset, DatasheetSection
from coherence.records.items import Question
from coherence.records.texts import redacted
from coherence.records.version import __version__
from coherence.store.workspace import Workspace
from coherence.views import numbers

_CHANGES = "Changes from the version before"
_RATERS = re.compile(r"(?<=^## Raters\n\n)(?:- .*\n)+", re.MULTILINE)
_RATERS_WORK = re.compile(r"^- .*: (([\d,]+) judgements.*)$", re.MULTILINE)
_MODEL = re.compile(r"(?<=^- Method: )(\w+ with )(.+)(?=, \d+ candidates at a time)", re.MULTILINE)


_SEARCHES = {
    "dense": "embeddings like GOLD's",
    "context": "embeddings like the context's",
    "quick": "like GOLD, before the index was built",
    "quick context": "like the context, before the index was built",
    "bm25": "words shared with GOLD",
    "bm25 context": "words shared with the context",
    "content-words": "content words shared with GOLD",
    "search": "looked up by a curator",
    "written": "by a curator",
    "edited": "by a curator",
}
_OUTCOMES = {
    "wrong": "kept as wrong",
    "acceptable": "removed as acceptable",
    "ungrammatical": "removed as ungrammatical",
    "replaced": "replaced by an edit",
    "pending": "not decided",
}


@dataclass
class Tally:
    """What became of all that a set was offered, also in questions that a version leaves out."""

    set_aside: Sequence[SetAsideQuestion]
    unsettled: Sequence[str]
    outcomes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By the candidates' origin."""
    why_wrong: Counter[str] = field(default_factory=Counter)
    why_dropped: Counter[str] = field(default_factory=Counter)


def tally_of(workspace: Workspace, curated: CuratedSet) -> Tally:
    """Count a set's candidates by origin and outcome, and the reasons that people gave."""
    unsettled = list(open_points(workspace, curated).sentences().values())
    tally = Tally(workspace.sets.set_aside(curated.id), unsettled)
    for question in workspace.sets.questions(curated.id):
        judged = judgements_by_reply(question, curated.judging.excluded)
        for reply in question.replies:
            if reply.is_gold and reply.outcome in ("wrong", "ungrammatical"):
                tally.why_dropped.update(judged[reply.id].reasons or ["none given"])
            elif not reply.is_gold and reply.outcome in _OUTCOMES:
                tally.outcomes[reply.origin][reply.outcome] += 1
                tally.why_wrong.update(judged[reply.id].reasons * (reply.outcome == "wrong"))
    return tally


def datasheet_of(version: Dataset, *, name_raters: bool = False) -> str | None:
    """Return a version's datasheet for sharing, with pseudonyms unless `name_raters` is set."""
    if (text := version.source.details.get("datasheet")) is None:
        return None
    text = _MODEL.sub(lambda found: found[1] + redacted(found[2]), text)
    return text if name_raters else _RATERS.sub(_pseudonymous, text)


def sections_of(version: Dataset) -> Iterator[DatasheetSection]:
    """Yield a version's datasheet as plain text, without raters' names or the quoted changes."""
    for part in (datasheet_of(version) or "").split("\n## ")[1:]:
        title, *lines = filter(None, part.split("\n"))
        if lines and title != _CHANGES:
            plain = (re.sub(r"\\(.)", r"\1", line.removeprefix("- ")) for line in lines)
            yield DatasheetSection(title=title, lines=tuple(plain))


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
    tally: Tally,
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
        *(f"Unsettled: {point}" for point in tally.unsettled),
        "Questions with the same group come from one dialogue: resample them together.",
        f"SHA-256 of the contents: {digest}",
        f"Made with Coherence {__version__}.",
    ]
    sections = [
        f"# {_text(name)}\n",
        _section("Contents", contents),
        _section("Sources and licences", _sources(curated)),
        _section("Retrieval", _retrieval(curated, questions)),
        _section("What was kept and removed", _removals(tally)),
        _section("Help from a model", _help(curated, tally.set_aside)),
        _section("Raters", _raters(agreement)),
        _section("Rule", [describe_rule(curated.judging), "A curator's decision is final."]),
        _section("Guidelines", list(filter(str.strip, curated.judging.guidelines.splitlines()))),
        _section("Agreement", _agreement(agreement)),
    ]
    if changes:
        sections.append(_section(_CHANGES, changes))
    return "\n".join(sections)


def _sources(curated: CuratedSet) -> list[str]:
    return [
        f"{source.role.capitalize()}: {source.name}"
        + (f" (hash {source.hash[:12]})" if source.hash else "")
        + (", model-written" if source.model_written else "")
        + f". Licence: {(source.licence or 'not recorded').rstrip('.')}. {source.citation or ''}"
        for source in curated.sources
        if source.role != "model"
    ]


def _retrieval(curated: CuratedSet, questions: Sequence[Question]) -> list[str]:
    origins = Counter(str(c.origin) for question in questions for c in question.candidates)
    lines, mining = [f"False candidates by origin: {_listed(origins)}."], curated.mining
    if curated.repositories:
        model = f" with {mining.model}" if mining.needs_model else ""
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


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def _removals(tally: Tally) -> list[str]:
    lines = []
    for origin, counts in sorted(tally.outcomes.items()):
        how = " and ".join(_SEARCHES[part] for part in origin.split(" + ") if part in _SEARCHES)
        fates = (f"{counts[name]:,} {label}" for name, label in _OUTCOMES.items() if counts[name])
        offered = f"{numbers.count(counts.total(), 'candidate')} from {origin}"
        lines.append(f"{offered}{f' ({how})' if how else ''}: {', '.join(fates)}.")
    for what, counts in (
        ("calling a candidate wrong", tally.why_wrong),
        ("dropping a question", tally.why_dropped),
    ):
        if counts:
            lines.append(f"Reasons given for {what}: {_listed(counts)}.")
    return lines


def _help(curated: CuratedSet, set_aside: Sequence[SetAsideQuestion]) -> list[str]:
    if (helper := curated.helper) is None:
        return ["No model screened the questions or suggested a verdict."]
    lines = [
        f"The model {redacted(helper.name)} (revision {helper.hash[:12]}) chose and ordered the "
        "candidates that were offered. It gave no verdict.",
        "Its own score on these questions is biased, and so may be that of models like it.",
    ]
    if curated.mining.rubric:
        lines.append(f"Its rubric: {curated.mining.rubric}")
    if curated.mining.screens:
        reasons = Counter(each.reason for each in set_aside)
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        back = sum(each.overruled_by is not None for each in set_aside)
        said = f"Before anyone judged, it set aside {numbers.count(len(set_aside), 'question')}"
        lines.append(f"{said}: {why}. A curator put back {back:,}." if why else f"{said}.")
    return lines


def _raters(agreement: Agreement) -> list[str]:
    return [
        f"{rater.name}: {rater.judgements:,} judgements"
        + (
            f", missed {rater.golds_missed} of {rater.golds_seen} hidden GOLDs"
            * bool(rater.golds_seen)
        )
        + f", {rater.with_suggestion:,} with a model's suggestion shown"
        * bool(rater.with_suggestion)
        + (", excluded." if rater.excluded else ".")
        for rater in agreement.raters
    ]


def _agreement(agreement: Agreement) -> list[str]:
    lines = [
        f"{AGREEMENT_LABELS[name]}: {figure.value:.3f}"
        + ("" if figure.low is None else f" (95% interval {figure.low:.3f} to {figure.high:.3f})")
        + f", over {figure.n:,} replies. {numbers.caveat(figure)}"
        for name, figure in agreement.metrics.items()
        if figure.value is not None
    ]
    if agreement.second_opinion:
        lines += describe_second_opinion(agreement.second_opinion)
    return lines or [f"Not measured. {agreement.metrics['fleiss_kappa'].note}"]
