"""A user's own systems, for `py:` in the runner's tests."""

import os
import time
from pathlib import Path


class Alphabetical:
    """Logs each dialogue it is given, and waits at the one that STALL_AT counts to."""

    def order(self, turns):
        print("A user's system may print.")
        if log := os.environ.get("CALL_LOG"):
            with Path(log).open("a") as file:
                file.write(f"{min(turn.text for turn in turns)!r}\n")
            if str(len(Path(log).read_text().splitlines())) == os.environ.get("STALL_AT"):
                time.sleep(600)
        return sorted(range(1, len(turns) + 1), key=lambda place: turns[place - 1].text)


class Fussy(Alphabetical):
    def order(self, turns):
        if len(turns) > int(os.environ["MOST_TURNS"]):
            raise RuntimeError("too many turns")
        return super().order(turns)
