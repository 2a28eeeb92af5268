"""Every command of the manual, in an order that leaves one of everything in the workspace.

It uses only what the manual shows, so that any version can run it.
"""

import csv
import json
import shlex
import shutil
from pathlib import Path

from typer.main import get_group
from typer.testing import CliRunner

import coherence
from coherence.cli.main import app

INPUTS = Path(__file__).with_name("inputs")
TINY = "--set width=16 --set vocabulary=300 --set max_validation=4"

_DATA = """
import utterances.txt --name lines --format utterances
import ratings.csv --name scores
import rewrites.json --name rewrites
import human_scores.jsonl --name published
filter demo-dialogues --name few --set sample=12
filter demo-hypotheses --name claims --set sample=6
split few --dev 0.25 --test 0.25 --seed 1
"""
_RUNS = f"""
run reconstruct few --system turn-taking --set tags=renamed
run reconstruct few --system random --seed 1
run reconstruct claims --system turn-taking
run entail claims --system majority --set condition=reconstructed --set orders=run-3
run select demo-questions --system longest --limit 6
run generate few --system echo
run generate few --system overlap --set repository=demo-dialogues
run answer demo-passages --system overlap --limit 2 --set rewrites=rewrites
run interview demo-passages --system overlap --history_ground_truth False --end_i 2 --qa_log qa.log
export run-1 --out orders.jsonl
score reconstruct few --predictions orders.jsonl --set tags=renamed
train gru --data few-train --name tiny --validation few-dev --keep-out few-test {TINY}
run select demo-questions --system tiny --limit 6
compare run-1 run-10
leaderboard reconstruct few --metric element --out table.tex
rename run-2 shuffled
resume run-1
cancel run-1
"""
_CURATION = """
mine few --repository demo-dialogues --repository lines --name daily --k 5 --set method=bm25
rule daily --set guidelines=Judge-the-last-turn
export daily --out batch.csv
round run-6 run-7 --name first --set contexts=3
rate first --out sheet.csv --rater second
"""
_JUDGED = """
judge daily --file filled-batch.csv --rater second
refill daily
agreement published
audit daily
freeze daily --twin
run select daily-v1 --system overlap
rate first --file filled-sheet.csv --log log.csv
ratings first
match scores short=run-6
correlate scores --out correlations.csv
pin run-1 run-2 --note Turn-taking-against-chance
pin run-9 --item orrin-light
report --out report.html --title Ordering --all
invite second --role rater --days 3650 --address http://127.0.0.1:8501
invite third --role viewer
revoke third
filter few --name mistake --set sample=2
run reconstruct mistake --system as-shown
remove mistake --yes
export daily --format judgements --out judgements.csv
export daily-v1 --out daily-v1.tsv
export daily-v1 --format lm-eval --out task
export few --out few.xlsx
backup --out backup.zip
"""
LISTS = ["datasets", "runs", "jobs", "sets", "rounds", "pins", "invitations", "removals"]


def call(line):
    result = CliRunner().invoke(app, [*shlex.split(line), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}: {result.output}"
    return json.loads(result.stdout)


def fill(sheet, column, answers, rows):
    """Answer the first `rows` rows of a CSV sheet, in a copy."""
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    with Path(f"filled-{sheet}").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(row | {column: answers(row)} for row in table[:rows])


def follow_manual():
    """Run the commands in the current folder, and return each one's JSON."""
    shutil.copytree(INPUTS, ".", dirs_exist_ok=True)
    bench = coherence.Workbench()
    bench.demo_data()
    replies = {line: call(line) for line in (_DATA + _RUNS + _CURATION).split("\n") if line}
    golds = {turn.text for item in bench.items("few") for turn in item.turns[3:4]}
    fill("batch.csv", "verdict", lambda row: "acceptable" if row["reply"] in golds else "wrong", 36)
    fill("sheet.csv", "score", lambda row: len(row["reply"]) % 5 + 1, 4)
    lists = [f"list {what}" for what in (*LISTS, "systems", "recipes", "catalogue")]
    return replies | {line: call(line) for line in (*_JUDGED.split("\n"), *lists) if line}


def keys_of(value, path=""):
    """The path of every key in a JSON value, such as '.metrics.exact.low'."""
    if isinstance(value, list):
        return {key for entry in value for key in keys_of(entry, f"{path}[]")}
    if isinstance(value, dict):
        below = (
            keys_of(entry, f"{path}.{key}") | {f"{path}.{key}"} for key, entry in value.items()
        )
        return set().union(*below)
    return set()


def options():
    """Each command's options, and the places of its arguments."""
    return {
        name: sorted(
            spelling if each.param_type_name == "option" else f"argument {place}"
            for place, each in enumerate(command.params)
            for spelling in (*each.opts, *each.secondary_opts)
        )
        for name, command in get_group(app).commands.items()
    }


def exported(name):
    """The rows of a dataset, a set or a run."""
    call(f"export {name} --out rows.jsonl")
    return [json.loads(line) for line in Path("rows.jsonl").read_text("utf-8").splitlines()]
