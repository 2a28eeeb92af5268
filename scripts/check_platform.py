"""Say why Coherence cannot be installed with this Python, before pip fails obscurely.

It uses nothing that an old Python lacks.
"""

from __future__ import annotations

import platform
import sys


def obstacle(python: tuple[int, int], macos: str, machine: str) -> str | None:
    """The reason, or None. `macos` is the system's version on a Mac, and otherwise empty."""
    if macos and machine != "arm64":
        return (
            "Coherence cannot run on an Intel Mac, because PyTorch is no longer built for one. "
            "On Apple silicon, use a Python that was built for arm64. Otherwise serve Coherence "
            "on another computer, and use it in the browser: see docs/sharing.md."
        )
    if macos and int(macos.split(".")[0]) < 14:
        return f"Coherence needs macOS 14 or later, as PyTorch does, and this is {macos}."
    if not (3, 11) <= python <= (3, 14):
        return (
            f"Coherence needs Python 3.11 to 3.14, and this is {python[0]}.{python[1]}. "
            "Install one of those and name it, as in: make run PYTHON=python3.13"
        )
    return None


if __name__ == "__main__":
    sys.exit(obstacle(sys.version_info[:2], platform.mac_ver()[0], platform.machine()))
