import csv
import re
import shlex
from pathlib import Path

import pytest

from coherence import Workbench
from coherence.cli.reference import reference
from coherence.ui.about import TERMS
from tests.release.manual import fill

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def commands_of(walk_through):
    text = (ROOT / "docs" / f"walk-through-{walk_through}.md").read_text("utf-8")
    return [shlex.split(line) for line in re.findall(r"^coherence (.+)", text, re.MULTILINE)]


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_first_walk_through_takes_a_spreadsheet_to_a_scored_set(cli, beside_the_examples):
    for command in commands_of("curate"):
        if command[0] == "judge":
            accept_only_gold()
        cli(*command)
    (run,) = map(Workbench().get_run, Workbench().runs()["run"])
    assert run.metrics["accuracy"].n == len(Path("questions.jsonl").read_bytes().splitlines()) == 12


def accept_only_gold():
    golds = {item.id: item.turns[3].text for item in Workbench().items("chats")}

    def verdict(row):
        return "acceptable" if row["reply"] == golds[row["question"]] else "wrong"

    fill("batch.csv", "verdict", verdict, rows=None)
    Path("filled-batch.csv").replace("batch.csv")


@pytest.mark.slow
def test_the_other_walk_throughs_find_the_error_and_publish_it(cli, beside_the_examples):
    for command in (*commands_of("inspect"), *commands_of("show")):
        cli(*command)
    with Path("errors.csv").open(encoding="utf-8-sig", newline="") as file:
        (cello,) = (row for row in csv.DictReader(file) if row["id"] == "lost-cello")
    assert "Wrong opening" in cello["errors"] and "late opening" in cello["tags"]
    for page in ("report.html", "site/index.html"):
        assert "The orderer puts the opening last." in Path(page).read_text("utf-8")


def test_the_walk_throughs_name_only_labels_that_the_screens_have():
    files = (
        path for folder in ("coherence", "pages") for path in (ROOT / folder).rglob("*.[pj][ys]")
    )
    source = "".join(path.read_text("utf-8") for path in files)
    text = "".join(page.read_text("utf-8") for page in PAGES if "walk-through" in page.name)
    labels = set(re.findall(r"\*\*(.+?)\*\*", text))
    assert labels and not {label for label in labels if f'"{label}' not in source}


def test_the_words_that_screens_explain_are_in_the_glossary():
    rows = re.findall(r"^\| (.+?) \|", (ROOT / "docs" / "glossary.md").read_text("utf-8"), re.M)
    assert not {term.lower() for term in TERMS} - set(", ".join(rows).lower().split(", "))


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / "python.md").read_text("utf-8"), {"__name__": "example"}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    runs = Workbench().runs()
    assert set(runs["task"]) == {
        "reconstruct",
        "entail",
        "select",
        "generate",
        "answer",
        "interview",
    }
    assert all(Workbench().get_run(name).job.failed == 0 for name in runs["run"])
    assert "Methods" in (tmp_path / "report.html").read_text("utf-8")
    assert all(f"`{name}(" in text for name in vars(Workbench) if not name.startswith("_"))
