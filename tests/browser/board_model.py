"""A plain model of the board for one curator: what each key does, with undo by snapshots."""

from copy import deepcopy
from dataclasses import dataclass, field

from coherence.records.curation import DROP_REASONS, REASONS

NEEDED = 3
VERDICTS = {"1": "acceptable", "2": "wrong", "3": "ungrammatical", "4": "unsure"}


@dataclass
class Row:
    text: str
    rank: int
    is_gold: bool = False
    is_own: bool = False
    verdict: str = "pending"
    drop_reason: str = ""
    reasons: list[str] = field(default_factory=list)
    note: str = ""

    @property
    def said(self):
        remarks = " · ".join(filter(None, [*self.reasons, self.note]))
        return list(filter(None, [self.drop_reason, remarks]))


def kept(rows):
    return sum(row.verdict == "wrong" for row in rows[1:])


def is_dropped(rows):
    return rows[0].verdict in ("wrong", "ungrammatical")


def is_finished(rows):
    return is_dropped(rows) or kept(rows) >= NEEDED


class BoardModel:
    def __init__(self, questions):
        self.questions = [
            [Row(reply.text, rank, reply.is_gold) for rank, reply in enumerate(question.current)]
            for question in questions
        ]
        self.snapshots = []
        self.open(0)

    @property
    def rows(self):
        return self.questions[self.at]

    @property
    def undecided(self):
        return [row for row in self.rows[1:] if row.verdict == "pending"]

    @property
    def marked(self):
        return [] if is_finished(self.rows) else self.undecided[: NEEDED - kept(self.rows)]

    @property
    def subject(self):
        return self.judged or (self.at, self.focus)

    def open(self, at, focus=None, judged=None):
        self.at, self.judged, self.slots = at, judged, [None] * 3
        usual = next(iter(self.undecided), self.rows[1])
        self.focus = next((row for row in self.rows if row.text == focus), usual)
        self.deal_keys()

    def deal_keys(self):
        marked = [row.text for row in self.marked]
        new = iter([text for text in marked if text not in self.slots])
        self.slots = [text if text in marked else next(new, None) for text in self.slots]

    def remember(self, at, text, changes_rows=False):
        self.snapshots.append((deepcopy(self.questions), at, text, changes_rows))

    def neighbour(self, step):
        return self.rows[min(max(self.rows.index(self.focus) + step, 0), len(self.rows) - 1)]

    def following(self):
        below = self.rows[self.rows.index(self.focus) + 1 :]
        return next((row for row in below if row.verdict == "pending"), self.neighbour(1))

    def move_on(self):
        order = [*range(self.at + 1, len(self.questions)), *range(self.at)]
        if unfinished := [at for at in order if not is_finished(self.questions[at])]:
            self.open(unfinished[0], judged=self.judged)

    def decide(self, row, verdict, focus, drop_reason=""):
        self.remember(self.at, row.text)
        was_finished = is_finished(self.rows)
        row.verdict, row.drop_reason = verdict, drop_reason
        self.focus, self.judged = focus, (self.at, row)
        if drop_reason or (is_finished(self.rows) and not was_finished):
            self.move_on()

    def drop(self, index):
        verdict = "ungrammatical" if index == 2 else "wrong"
        self.decide(self.rows[0], verdict, self.rows[0], DROP_REASONS[index])

    def undo(self):
        self.questions, at, text, changes_rows = self.snapshots.pop()
        slots = self.slots if at == self.at and not changes_rows else [None] * 3
        self.open(at, text)
        self.slots = slots

    def keep_marked(self):
        if marked := self.marked:
            self.remember(self.at, marked[0].text)
        for row in marked:
            row.verdict = "wrong"
        self.judged = None
        self.move_on()

    def tag(self, reason):
        at, row = self.subject
        if not row.is_gold and row.verdict in ("pending", "unsure", "wrong"):
            self.remember(at, row.text)
            others = [each for each in row.reasons if each != reason]
            row.reasons = others if reason in row.reasons else [*others, reason]

    def press(self, key):
        if key in VERDICTS and (key == "1" or not self.focus.is_gold):
            self.decide(self.focus, VERDICTS[key], self.following())
        elif key in ("2", "3"):
            self.drop(int(key) - 1)
        elif key in ("d", "f", "x"):
            self.drop("dfx".index(key))
        elif key in ("j", "k", "l"):
            for row in [row for row in self.rows if row.text == self.slots["jkl".index(key)]]:
                self.decide(
                    row, "acceptable", self.following() if row is self.focus else self.focus
                )
        elif key in ("q", "w", "e", "r", "t"):
            self.tag(REASONS["qwert".index(key)])
        elif key == "Enter":
            self.keep_marked()
        elif key == "u" and self.snapshots:
            self.undo()
        elif key in ("ArrowUp", "ArrowDown"):
            self.focus, self.judged = self.neighbour(1 if key == "ArrowDown" else -1), None
        elif key in ("ArrowLeft", "ArrowRight"):
            at = self.at + (1 if key == "ArrowRight" else -1)
            if at in range(len(self.questions)):
                self.open(at)
        self.deal_keys()

    def type(self, key, text):
        """`text` is entered in the field that `key` opens."""
        if key == "n":
            at, row = self.subject
            self.remember(at, row.text)
            row.note = text
            return
        self.remember(self.at, text if key == "a" else self.focus.text, changes_rows=True)
        if key == "a":
            self.focus = Row(text, max(row.rank for row in self.rows) + 1)
            self.rows.append(self.focus)
        row, self.judged = self.focus, None
        row.text, row.is_own, row.verdict, row.drop_reason = text, True, "pending", ""
        self.rows.sort(key=lambda each: (not each.is_gold, not each.is_own, each.rank))
        self.deal_keys()

    def screen(self):
        """As `READ_SCREEN` gives it."""
        state = f"{kept(self.rows)} of {NEEDED} false candidates"
        if is_finished(self.rows):
            state = f"✓ Ready, with {kept(self.rows)} false candidates"
        keys = dict(zip(self.slots, "JKL", strict=True))
        return {
            "title": f"Question {self.at + 1}",
            "state": "Dropped for its GOLD" if is_dropped(self.rows) else state,
            "focus": self.focus.text,
            "marked": [[row.text, keys[row.text]] for row in self.marked],
            "verdicts": [[row.text, row.verdict] for row in self.rows[1:]],
            "said": [row.said for row in self.rows],
        }


READ_SCREEN = """(board) => {
  const all = (node, selector) => [...node.querySelectorAll(selector)];
  const text = (node, selector = ".co-text") => node.querySelector(selector)?.textContent;
  const pressed = (row) => row.querySelector("[aria-pressed=true]")?.className ?? "pending";
  return {
    title: text(board, ".heading strong"),
    state: text(board, ".state"),
    focus: text(board, ".focus .co-text"),
    marked: all(board, ".candidate.marked").map((row) => [text(row), text(row, "kbd")]),
    verdicts: all(board, ".candidate:not(.gold)").map((row) => [text(row), pressed(row)]),
    said: all(board, ".candidate").map((row) => all(row, ".said").map((each) => each.textContent)),
  };
}"""
