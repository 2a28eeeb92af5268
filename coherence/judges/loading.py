"""What a judge's name stands for, which judges are on offer, and loading one."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from coherence.jobs.execution import in_worker
from coherence.judges.adapters import MeanJudge, PythonJudge
from coherence.judges.chat import LocalChatJudge, ServedChatJudge
from coherence.judges.judge import Judge
from coherence.judges.likelihood import LikelihoodJudge
from coherence.judges.reply_fit import NAME as REPLY_FIT
from coherence.judges.reply_fit import ReplyFit, is_reply_fit
from coherence.judges.rubrics import Rubric
from coherence.records.errors import InputError, NotFoundError
from coherence.records.texts import within_limit
from coherence.store.folders import workspace_folder
from coherence.store.systems import Systems
from coherence.store.workspace import Workspace

_KINDS = ("hf", "openai", "likelihood", "py")
_LIKELIHOOD = "likelihood:HuggingFaceTB/SmolLM2-135M-Instruct"
_SUGGESTED = {
    _LIKELIHOOD: "How likely a small language model finds the reply, with its context and without.",
    f"{REPLY_FIT}+{_LIKELIHOOD}": "The mean of those two.",
    "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct": "A chat model that follows a rubric. It is slow "
    "without a GPU, and has not been checked against people.",
}


def _parts(spec: str, names: Sequence[str] = ()) -> list[str]:
    """The judges that a mean names. A plus sign in a folder's or a model's name parts nothing."""
    known = "|".join(map(re.escape, (REPLY_FIT, *names)))
    following = rf"\s*(?:(?:{'|'.join(_KINDS)}):|(?:{known})\s*(?:\+|$))"
    pieces = re.split(rf"\+(?={following})", spec)
    split = ([piece] if _kind(piece) else piece.split("+") for piece in map(str.strip, pieces))
    return [part.strip() for parts in split for part in parts]


def _kind(part: str) -> str:
    prefix, colon, _ = part.partition(":")
    return prefix if colon and prefix in _KINDS else ""


def uses(spec: object, *kinds: str) -> bool:
    """Whether a system's or a judge's name has a part with one of these prefixes, such as 'py'."""
    return any(_kind(part) in kinds for part in _parts(str(spec)))


def served_parts(spec: str | None) -> int:
    """Count the judges on a server that a name stands for. A mean may have several."""
    return sum(_kind(part) == "openai" for part in _parts(spec or ""))


def is_cheap(spec: str) -> bool:
    """Whether a judge is made of reply-fits alone, which cost next to nothing to ask."""
    return not uses(spec, *_KINDS)


def as_systems(spec: str) -> list[str]:
    """Return the names under which a judge's models can be run as systems."""
    return [re.sub(r"^likelihood:", "hf:", part) for part in _parts(spec)]


def takes_rubric(spec: str) -> bool:
    """Whether a judge, or one in a mean of judges, is a chat model."""
    return uses(spec, "hf", "openai")


def _short_name(part: str) -> str:
    kind, target = _kind(part), part.partition(":")[2]
    if kind in ("hf", "likelihood"):
        return (PurePath(target).name or target) + " likelihood" * (kind == "likelihood")
    return target.rpartition(":")[2] if kind == "py" else target or part


def judge_name(spec: str) -> str:
    """Return a judge's short name: 'hf:google/flan-t5-base' is 'flan-t5-base'."""
    return " + ".join(map(_short_name, _parts(spec)))


def judge_label(spec: str) -> str:
    """Return what screens and tables call a judge. It always says that this is a model."""
    return f"{judge_name(spec)} (model judge)"


def _trained(systems: Systems) -> list[str]:
    return [system.name for system in systems.all() if is_reply_fit(systems.folder(system.name))]


def available_judges(workspace: Workspace) -> dict[str, str]:
    """Return the shipped, trained and suggested judges, each with a line that describes it."""
    shipped = {REPLY_FIT: "A small, fast model of whether an English reply suits its context."}
    trained = dict.fromkeys(_trained(workspace.systems), "A reply-fit that was trained here.")
    return shipped | _SUGGESTED | trained


def _checked_parts(systems: Systems, spec: str, rubric: str | None, allow_code: bool) -> list[str]:
    trained = _trained(systems)
    parts = _parts(within_limit("title", spec), trained)
    for part in parts:
        if _kind(part) == "py" and not allow_code:
            raise InputError(
                "A py: judge runs your own code, so only the command line and Python accept it."
            )
        if not (part.partition(":")[2] if _kind(part) else part in (REPLY_FIT, *trained)):
            fix = "Name a chat model as hf:MODEL_OR_FOLDER or openai:MODEL."
            raise NotFoundError("judge", part, [REPLY_FIT, *trained], fix)
    if len(set(parts)) < len(parts):
        raise InputError(f"'{spec}' names a judge twice. Name each once.")
    if rubric and not takes_rubric(spec):
        raise InputError(
            f"'{spec}' reads no rubric. Leave the rubric out, or name a chat model as "
            "hf:MODEL_OR_FOLDER or openai:MODEL."
        )
    Rubric(rubric)
    return parts


def check_judge(
    workspace: Workspace, spec: str, rubric: str | None = None, *, allow_code: bool = False
) -> None:
    """Refuse a name that is no judge's, or a faulty rubric, without loading a model.

    Args:
        allow_code: Accept a 'py:' judge. Only the command line and Python may, never a page.
    """
    workspace.actor.require("start models")
    _checked_parts(workspace.systems, spec, rubric, allow_code)


def check_judge_setting(
    workspace: Workspace, settings: Mapping[str, Any], *, allow_code: bool = False
) -> None:
    """Check a task's settings `judge` and `rubric`, if they are set."""
    if judge := settings.get("judge"):
        check_judge(workspace, judge, settings.get("rubric"), allow_code=allow_code)
    elif settings.get("rubric") and "judge" in settings:
        raise InputError("A rubric is for a judge. Set judge too, as in judge=openai:MODEL.")


def load_judge(spec: str, rubric: str | None = None, precision: str = "float32") -> Judge:
    """Load a judge of the running job's workspace. The app's workers load no 'py:' judge.

    Args:
        spec: 'reply-fit', the name of one that was trained here, 'hf:MODEL', 'openai:MODEL',
            'likelihood:MODEL' or 'py:module:attribute'. Several joined by '+' give their mean.
        rubric: For a chat model: a built-in rubric's name, or one's own words.
        precision: How a local language model's weights are held.
    """
    systems = Systems(workspace_folder() / "systems")
    parts = _checked_parts(systems, spec, rubric, allow_code=not in_worker())
    judges = {part: _load(systems, part, rubric, precision) for part in parts}
    if len(parts) == 1:
        return judges[parts[0]]
    names = map(_short_name, parts) if len(set(map(_short_name, parts))) == len(parts) else parts
    return MeanJudge(dict(zip(names, judges.values(), strict=True)))


def _load(systems: Systems, part: str, rubric: str | None, precision: str) -> Judge:
    target = part.partition(":")[2]
    match _kind(part):
        case "hf":
            return LocalChatJudge(target, Rubric(rubric), precision)
        case "openai":
            return ServedChatJudge(target, Rubric(rubric))
        case "likelihood":
            return LikelihoodJudge(target, precision)
        case "py":
            return PythonJudge(target)
    return ReplyFit.load(systems.folder(part)) if part in _trained(systems) else ReplyFit.load()
