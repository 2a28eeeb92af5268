"""One JSON value, or the Python literal that some datasets publish in its place."""

import ast
import json
import re
import warnings
from typing import Any

from coherence.formats import limits

# Python's parser needs hundreds of bytes of memory for each character.
_LONGEST_LITERAL = 2_000_000
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class TooDeepError(ValueError):
    """Lists and objects are nested beyond the limit."""


def parse_value(text: str) -> Any:
    """Raises ValueError, which is a JSONDecodeError where there is a place to report."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise TooDeepError from None
    except json.JSONDecodeError as error:
        if len(text) > _LONGEST_LITERAL:
            raise
        try:
            with warnings.catch_warnings(action="ignore"):
                text = json.dumps(ast.literal_eval(text.strip()))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
            raise error from None
        value = _DECODER.decode(text)
    if text.count("[") + text.count("{") > limits.JSON_DEPTH:
        _check_depth(value)
    if _SURROGATE_ESCAPE.search(text):
        # Half of an emoji, left by cutting text short, could be neither stored nor shown.
        whole = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        value = _DECODER.decode(whole.decode("utf-16", "replace"))
    return value


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise TooDeepError
