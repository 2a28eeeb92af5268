"""Small model-written inputs, and ways to put them in a workspace."""

import json
import secrets

from coherence.features.curation.judging import record_judgements, reply_code
from coherence.features.curation.mining import create_set, plan_set
from coherence.records.curation import Judgement
from coherence.records.datasets import Source
from coherence.records.items import Dialogue, Turn
from coherence.records.resources import DATA
from coherence.store.schema import metadata

DEMO_DIALOGUES = DATA / "demo" / "dialogues.jsonl"
MARKUP = (
    "It was $5 and then $6.",
    "<img src=x onerror=\"document.title='changed'\"> <b>bold</b>",
    "![logo](/not-here.png) **stars** :red[red] :smile:",
    "=1+1",
    "1. {dialogue} {{ 7*7 }} [SEP] %s",
    "مرحبا 你好 👋",
)


def dialogue(key, *texts, **fields):
    turns = tuple(Turn(speaker="AB"[k % 2], text=text) for k, text in enumerate(texts))
    return Dialogue(id=key, turns=turns, **fields)


def add_demo_dialogues(workspace, name="talks"):
    items = map(Dialogue.model_validate_json, DEMO_DIALOGUES.read_bytes().splitlines())
    return workspace.datasets.add(name, "dialogues", items, Source(model_written=True))


def make_set(workspace, name="set", **settings):
    """A set of questions from the demo's dialogues, retrieved without a model."""
    talks = workspace.datasets.find("talks") or add_demo_dialogues(workspace)
    plan = plan_set(workspace, name, talks, [talks], {"method": "bm25", "limit": 4, **settings})
    return create_set(workspace, plan)


def sheet_at(workspace, curated, position=0):
    return next(workspace.sets.questions(curated.id, [position]))


def judge(workspace, curated, position, key, answer=None, rater="first", **fields):
    """Record a verdict or a score, and return the entry."""
    reply = next(r for r in sheet_at(workspace, curated, position).replies if r.key == key)
    said = {"score": answer} if isinstance(answer, int) else {"verdict": answer}
    entry = Judgement(
        token=secrets.token_hex(8), candidate_id=reply.id, rater=rater, **said, **fields
    )
    record_judgements(workspace, curated, [(reply_code(curated, reply.id, reply.text), entry)])
    return entry


def make_ready(workspace, curated, *positions):
    for position in positions:
        for key in ("c1", "c2", "c3"):
            judge(workspace, curated, position, key, "wrong", kind="ruling")


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def contents(workspace):
    """All that a person would call the workspace's state."""
    return workspace.datasets.all(), workspace.sets.all(), workspace.jobs.all()


def rows_of(workspace):
    """Every row of every table."""
    with workspace.database.read() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }
