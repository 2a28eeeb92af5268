"""Loads a user's own Python system, named as py:module:attribute, and hashes its code."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from coherence.records.base import fingerprint
from coherence.records.errors import InputError

GIVEN: dict[str, Any] = {}
_WRAPPERS = (MethodType, staticmethod, classmethod)
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_INSTALLED.append(Path(__file__).parents[1])


def register_object(system: object, name: str | None = None) -> str:
    """Register an object that this process was handed, and return its `py:` name."""
    kind = system if isinstance(system, type) else type(system)
    target = f"{kind.__module__}:{name or kind.__qualname__}"
    GIVEN[target] = system
    return f"py:{target}"


def load_object(target: str, method: str = "") -> Any:
    """Import the object that `target` names, with `method` if given. A class is instantiated."""
    module_name, _, attribute = target.partition(":")
    if not module_name or not attribute:
        raise InputError(f"'py:{target}' is incomplete. Write it as py:module:attribute.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = _named(target)
        found = found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(
            f"'py:{target}' cannot be loaded ({type(error).__name__}: {error}). Check that "
            f"{module_name}.py is in the current folder or on PYTHONPATH, and defines {attribute}."
        ) from None
    if method and not callable(getattr(found, method, None)):
        raise InputError(f"'py:{target}' cannot do this task. Give it a method named `{method}`.")
    return found


def _named(target: str) -> Any:
    if target in GIVEN:
        return GIVEN[target]
    module, _, attribute = target.partition(":")
    return getattr(importlib.import_module(module), attribute)


def provenance(target: str) -> dict[str, str]:
    """Return a hash of the object's code, and its own `revision` if it has one."""
    found = _named(target)
    roots = [found, *filter(callable, getattr(found, "__dict__", {}).values())]
    if target not in GIVEN:
        roots.append(sys.modules[target.partition(":")[0]])
    seen: dict[int, object] = {}
    code = sorted({part for root in roots for part in _code_of(root, seen, is_root=True)})
    revision = getattr(found, "revision", None)
    own = {"revision": revision} if isinstance(revision, str) else {}
    return {"code": fingerprint(code)[:12], **own}


def _code_of(value: Any, seen: dict[int, object], *, is_root: bool = False) -> Iterator[str]:
    """The source files that define a value, and those of the user's own that they import.

    A notebook has no file, and a script holds more than the system, so there it is the bytecode.
    """
    value = value.__func__ if type(value) in _WRAPPERS else value
    if not issubclass(type(value), (type, FunctionType, ModuleType)):
        value = type(value)
    if id(value) in seen:
        return
    seen[id(value)] = value
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    file = Path(vars(module).get("__file__") or "") if module else Path()
    name = getattr(module, "__name__", "__main__")
    own = name == "__main__" or not any(map(file.is_relative_to, _INSTALLED))
    reached: list[Any] = []
    if isinstance(value, ModuleType):
        if name != "__main__" and file.is_file() and (own or is_root):
            yield fingerprint(file.read_bytes().replace(b"\r\n", b"\n").hex())
            reached = _imported(value, file) if own and file.suffix == ".py" else []
    elif name != "__main__" and "<locals>" not in value.__qualname__:
        yield from _code_of(module, seen, is_root=is_root)
    elif isinstance(value, type):
        reached = [*value.__bases__, *vars(value).values()]
        yield from _constants(vars(value))
    elif own:
        names, bytecode = _bytecode(value.__code__)
        used = {key: value.__globals__[key] for key in names if key in value.__globals__}
        for key, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):
                used[key] = cell.cell_contents
        reached = list(used.values())
        yield from (bytecode, *_constants(used))
    for each in reached:
        yield from _code_of(each, seen)


def _imported(module: ModuleType, file: Path) -> list[ModuleType]:
    """What a module imports as it loads. What its functions import may not be there yet."""
    names, statements = [], list[ast.AST](ast.parse(file.read_bytes()).body)
    for node in statements:
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                written = "." * node.level + (node.module or "")
                source = importlib.util.resolve_name(written, module.__package__)
                names += [source, *(f"{source}.{each.name}" for each in node.names)]
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            statements += ast.iter_child_nodes(node)
    return [sys.modules[name] for name in names if name in sys.modules]


def _constants(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if type(value) in (str, int, float, bool) and not name.startswith("__"):
            yield f"{name}={value!r}"


def _bytecode(code: CodeType) -> tuple[list[str], str]:
    """The names that a function uses, and a hash of it that no line number changes."""
    names, parts = list(code.co_names), [code.co_code.hex()]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner, part = _bytecode(constant)
            names += inner
        else:
            part = repr(sorted(map(repr, constant)) if type(constant) is frozenset else constant)
        parts.append(part)
    return names, fingerprint(names, parts)
