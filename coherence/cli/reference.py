"""The command reference. Write it with: python -m coherence.cli.reference > docs/reference.md"""

from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

from typer.main import get_group

from coherence.cli.main import app

_HEAD = """# Command reference

Made by `python -m coherence.cli.reference`. Every command also takes `--json`;
[the command line](commands.md) explains what they share.
"""


def _row(parameter: Any) -> str:
    name = parameter.name.upper()
    if parameter.param_type_name == "option":
        name = ", ".join([*parameter.opts, *parameter.secondary_opts])
    default = "required" if parameter.required else parameter.default
    shown = "" if default in (None, "") or default is False else default
    return f"| `{name}` | {shown} | {parameter.help or ''} |"


def _sections() -> Iterator[str]:
    yield _HEAD
    commands: dict[str, Any] = dict(get_group(app).commands)
    for name, command in commands.items():
        yield f"## {name}\n\n{cleandoc(command.help)}\n"
        if rows := [_row(each) for each in command.params if each.name != "as_json"]:
            yield "\n".join(["| Argument | Default | Meaning |", "| --- | --- | --- |", *rows, ""])


def reference() -> str:
    """Return the reference of every command, in Markdown."""
    return "\n".join(_sections())


if __name__ == "__main__":
    print(reference(), end="")
