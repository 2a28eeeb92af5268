"""The systems on offer for a task, and what a system's name stands for."""

from typing import Literal

from coherence import registry
from coherence.evaluation.task import AnyTask
from coherence.records.errors import InputError, NotFoundError
from coherence.records.systems import SystemSpec
from coherence.store.workspace import Workspace

_PREFIXES: tuple[Literal["hf", "openai", "py"], ...] = ("hf", "openai", "py")


def resolve_system(
    workspace: Workspace, task: AnyTask, text: str, *, allow_code: bool = False
) -> SystemSpec:
    """Turn a system's name into the specification that a task loads.

    Args:
        allow_code: Accept a 'py:' system. Only the command line and Python may, never a page.
    """
    workspace.actor.require("start models")
    text = text.strip()
    if text in task.builtins:
        return SystemSpec(text=text, kind="builtin", target=text)
    for prefix in _PREFIXES:
        if text.startswith(f"{prefix}:"):
            if prefix == "py" and not allow_code:
                raise InputError(
                    "A py: system runs your own code, so only the command line accepts it. "
                    f"Use `coherence run {task.name} DATASET --system {text}`."
                )
            return SystemSpec(text=text, kind=prefix, target=text.removeprefix(f"{prefix}:"))
    trained = workspace.systems.all(task.name)
    for system in trained:
        if system.name == text:
            folder = workspace.systems.folder(text)
            return SystemSpec(text=text, kind="trained", target=text, trained=system, folder=folder)
    installed = {one.name: one.code for one in registry.listed("systems") if one.task == task.name}
    if text in installed:
        return SystemSpec(text=text, kind="py", target=installed[text])
    if problem := workspace.systems.damaged().get(text):
        raise InputError(problem)
    known = [*task.builtins, *installed, *(system.name for system in trained)]
    example = text if "/" in text else "MODEL_OR_FOLDER"
    fix = f"Name a Hugging Face model as hf:{example}."
    raise NotFoundError(f"system for '{task.name}'", text, known, fix)
