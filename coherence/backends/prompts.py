"""Fills and checks the prompt templates that a person can edit."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

Precision = Annotated[
    Literal["float32", "int8", "bfloat16", "float16", "nf4"],
    Field(
        title="Precision",
        description="How a model's weights are held. Fewer bits can change close choices. int8 is "
        "the quick one on an x86 processor. The others save memory, and nf4 needs a CUDA GPU.",
    ),
]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_CLOCK = re.compile(r"""strftime_now\(\s*("[^"]*"|'[^']*')\s*\)""")
_TODAY = date(2025, 1, 1)


def fill(template: str, **values: object) -> str:
    """Fill a template's placeholders. Braces in the values stay as they were typed."""
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def chat_prompt(tokenizer: Any, messages: Sequence[Mapping[str, str]]) -> str:
    """Apply a tokenizer's chat template, up to where the answer begins.

    A local model has no room to reason first, so reasoning is turned off, or closed where the
    template opens it regardless. A template that states today's date gets a fixed one, so that a
    run can be repeated on another day.
    """
    # transformers passes no function into a template, so the calls themselves are replaced.
    template = _CLOCK.sub(lambda call: _TODAY.strftime(call[1]), tokenizer.get_chat_template())
    text: str = tokenizer.apply_chat_template(
        messages,
        chat_template=template,
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
    )
    return f"{text}\n</think>\n\n" if text.rstrip().endswith("<think>") else text


def require_placeholders(*names: str) -> Callable[[str], str]:
    """Make a validator that refuses a template without these placeholders."""

    def check(template: str) -> str:
        if missing := [f"{{{name}}}" for name in names if f"{{{name}}}" not in template]:
            raise ValueError(f"The prompt must contain {' and '.join(missing)}")
        return template

    return check
