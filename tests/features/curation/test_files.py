import csv
import shutil

import openpyxl
import pytest

from coherence.features.curation import editing
from coherence.features.curation.batches import write_batch
from coherence.records.datasets import Source
from tests.sample import (
    MARKUP,
    add_demo_dialogues,
    dialogue,
    judge,
    make_ready,
    make_set,
    read_lines,
    sheet_at,
    write_lines,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def frozen(cli, workspace):
    make_ready(workspace, make_set(workspace, limit=5), 0, 1, 2, 3)
    return workspace.datasets.get(cli("freeze", "set")["name"])


def test_a_set_goes_from_mining_to_a_score_on_the_command_line(cli, workspace, tmp_path):
    add_demo_dialogues(workspace)
    options = ("--name", "set", "--limit", 5, "--k", 6, "--set", "method=bm25")
    mined = cli("mine", "talks", "--repository", "talks", *options)
    assert (mined["questions"], mined["candidates"]) == (5, 30)
    assert "coherence judge" in cli("freeze", "set", fails=2)
    cli("export", "set", "--out", tmp_path / "set.jsonl")
    questions = read_lines(tmp_path / "set.jsonl")
    verdicts = ("acceptable", "wrong", "ungrammatical", "wrong", "wrong", "wrong")
    rows = [
        {
            "question": question["id"],
            "candidate": candidate["id"],
            "rater": "model",
            "verdict": verdict,
        }
        for question in questions[:2]
        for candidate, verdict in zip(question["candidates"], verdicts, strict=True)
    ]
    assert cli("judge", "set", "--file", write_lines(tmp_path / "said.jsonl", rows))["added"] == 12
    assert cli("judge", "set", "--file", tmp_path / "said.jsonl")["added"] == 0
    version = cli("freeze", "set")
    assert (version["items"], version["short"]) == (2, 3)
    first = next(workspace.datasets.items(workspace.datasets.get(version["name"])))
    assert [c.text for c in first.candidates] == [
        questions[0]["candidates"][k]["text"] for k in (1, 3, 4)
    ]
    assert cli("run", "select", version["name"], "--system", "overlap")["items"] == 2


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ({"question": "nowhere"}, "no question 'nowhere'"),
        ({"candidate": "c99"}, "no candidate 'c99'"),
        ({"verdict": "accept"}, "acceptable, wrong or ungrammatical"),
        ({"rater": ""}, "--rater"),
        ({"text": "Another set's reply"}, "made from this set"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_added(cli, workspace, tmp_path, fault, advice):
    curated = make_set(workspace)
    good = {
        "question": sheet_at(workspace, curated).stem.id,
        "candidate": "c1",
        "rater": "model",
        "verdict": "wrong",
    }
    message = cli(
        "judge",
        "set",
        "--file",
        write_lines(tmp_path / "said.jsonl", [good, good | fault]),
        fails=2,
    )
    assert "said.jsonl, line 2" in message
    assert advice in message
    assert sheet_at(workspace, curated).judgements == ()


def test_a_changed_answer_is_exported_without_the_old_one(cli, workspace, tmp_path):
    curated = make_set(workspace)
    judge(workspace, curated, 0, "c1", "acceptable")
    judge(workspace, curated, 0, "c1", "wrong", reasons=("off topic", "wrong tense"), note="=odd")
    for name in ("log.jsonl", "log.csv"):
        assert (
            cli("export", "set", "--format", "judgements", "--out", tmp_path / name)["items"] == 1
        )
        assert cli("judge", "set", "--file", tmp_path / name)["unchanged"] == 1
    assert [row["verdict"] for row in read_lines(tmp_path / "log.jsonl")] == ["wrong"]


def test_a_filled_workbook_comes_back_onto_the_right_replies_in_any_row_order(
    cli, workspace, tmp_path
):
    curated, path = make_set(workspace, rule="five-raters", limit=2), tmp_path / "batch.xlsx"
    assert write_batch(workspace, curated, path, rater="outside") == 22
    header, *rows = map(list, openpyxl.load_workbook(path).active.values)
    assert "gold" not in str([row[:2] for row in rows])
    filled = openpyxl.Workbook()
    filled.active.append(header)
    for row in sorted(rows, key=lambda row: row[4])[1:]:
        filled.active.append([*row[:5], len(row[4]) % 6, *row[6:]])
    filled.active.append(min(rows, key=lambda row: row[4]))
    filled.save(path)
    reply = cli("judge", "set", "--file", path)
    assert (reply["added"], reply["blank"]) == (21, 1)
    for question in workspace.sets.questions(curated.id):
        texts = {each.id: each.text for each in question.replies}
        assert all(e.score == len(texts[e.candidate_id]) % 6 for e in question.judgements)


def test_a_batch_tells_a_stranger_who_speaks_and_what_to_answer(workspace, tmp_path):
    curated = make_set(workspace, limit=1, guidelines="=Mind the tense.")
    for name in ("batch.xlsx", "batch.csv"):
        write_batch(workspace, curated, tmp_path / name)
    book = openpyxl.load_workbook(tmp_path / "batch.xlsx")
    sheet, guide = book.active, [cell for (cell,) in book["Guidelines"]]
    first = {top.value: cell for top, cell in zip(sheet[1], sheet[2], strict=True)}
    assert first["speaker"].value == sheet_at(workspace, curated).stem.speaker
    for cell in (first["context"], first["reply"]):
        assert cell.alignment.wrap_text
        assert sheet.column_dimensions[cell.column_letter].width > 40
    (answers,) = sheet.data_validations.dataValidation
    assert first["verdict"].coordinate in answers.sqref
    assert answers.formula1 == '"acceptable,wrong,ungrammatical"'
    assert ("=Mind the tense.", "s") in [(cell.value, cell.data_type) for cell in guide]
    with (tmp_path / "batch.csv").open(encoding="utf-8-sig", newline="") as file:
        assert "Mind the tense." in next(csv.DictReader(file))["guidelines"]


def test_no_cell_of_a_batch_is_a_formula(cli, workspace, tmp_path):
    workspace.datasets.add("talks", "dialogues", [dialogue("=id", *MARKUP)], Source())
    make_set(workspace)
    for name in ("batch.csv", "batch.xlsx"):
        cli("export", "set", "--out", tmp_path / name)
    with (tmp_path / "batch.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "batch.xlsx").active for cell in row]
    assert "=1+1" in [cell.value for cell in cells]
    assert all(cell.data_type != "f" for cell in cells)


def test_mending_a_question_makes_the_next_version_and_leaves_the_first(cli, workspace, frozen):
    curated, before = workspace.sets.get("set"), list(workspace.datasets.items(frozen))
    assert cli("freeze", "set")["name"] == frozen.name == "set-v1"
    editing.edit_reply(workspace, curated, 0, "c2", "The ferry left without us.", "curator")
    judge(workspace, curated, 0, "c11", "wrong", kind="ruling")
    judge(workspace, curated, 1, "gold", "wrong", kind="ruling")
    second = cli("freeze", "set")
    assert (second["name"], second["items"], second["dropped"]) == ("set-v2", 3, 1)
    assert second["changes"] == [
        f'Question {before[0].id}: removed "{before[0].candidates[1].text}"; '
        'added "The ferry left without us.".',
        f"Question {before[1].id}: left out.",
    ]
    assert second["hash"] != frozen.hash
    assert list(workspace.datasets.items(frozen)) == before


def test_an_exported_version_imports_again_unchanged(cli, workspace, frozen, tmp_path):
    def texts(dataset):
        items = workspace.datasets.items(dataset)
        return [([turn.text for turn in item.context], item.options) for item in items]

    for format in ("jsonl", "tsv"):
        cli("export", frozen.name, "--out", tmp_path / f"out.{format}")
        cli("import", tmp_path / f"out.{format}", "--name", format)
        assert texts(workspace.datasets.get(format)) == texts(frozen)
    assert workspace.datasets.get("jsonl").hash == frozen.hash
    datasheet = (tmp_path / "out.datasheet.md").read_text()
    for fact in (
        frozen.hash,
        "model-written",
        "Method: bm25",
        "Rater 1: 12 judgements",
        "## Agreement",
    ):
        assert fact in datasheet


def test_published_ratings_with_their_tsv_freeze_to_those_questions(
    cli, workspace, frozen, tmp_path
):
    cli("export", frozen.name, "--out", tmp_path / "published" / "test.tsv")
    scores = [[[5] * 5, [1] * 5, [2] * 5, [1] * 5]] * frozen.size
    cli("import", write_lines(tmp_path / "published/human_scores.jsonl", scores), "--name", "both")
    again = workspace.datasets.get(cli("freeze", "both")["name"])
    assert [q.options for q in workspace.datasets.items(again)] == [
        q.options for q in workspace.datasets.items(frozen)
    ]


def test_datasets_loads_the_export_and_lm_eval_scores_the_task_as_we_do(
    cli, frozen, tmp_path, monkeypatch
):
    import datasets
    import lm_eval
    from lm_eval.tasks import TaskManager

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    cli("export", frozen.name, "--out", tmp_path / "out.jsonl")
    loaded = datasets.load_dataset("json", data_files=str(tmp_path / "out.jsonl"), split="train")
    assert [len(row["candidates"]) for row in loaded] == [3] * frozen.size

    cli("export", frozen.name, "--format", "lm-eval", "--out", tmp_path / "task")
    moved = shutil.move(tmp_path / "task", tmp_path / "moved")
    theirs = lm_eval.simple_evaluate(
        model="hf",
        model_args={"pretrained": "distilbert/distilgpt2", "dtype": "float32"},
        device="cpu",
        tasks=["coherence_set_v1"],
        task_manager=TaskManager(include_path=str(moved), include_defaults=False),
        bootstrap_iters=0,
    )["samples"]["coherence_set_v1"]
    run = cli("run", "select", frozen.name, "--system", "hf:distilbert/distilgpt2")["run"]
    cli("export", run, "--out", tmp_path / "ours.jsonl")
    for sample, ours in zip(theirs, read_lines(tmp_path / "ours.jsonl"), strict=True):
        found = [response[0] for response in sample["filtered_resps"]]
        assert found[sample["target"]] == pytest.approx(ours["loglikelihoods"][0], abs=1e-3)
        assert sorted(found) == pytest.approx(sorted(ours["loglikelihoods"]), abs=1e-3)


def test_the_audit_finds_a_set_in_which_gold_is_always_longest(cli, workspace):
    curated = make_set(workspace, min_words=2, limit=3)
    for position in range(3):
        for number, text in enumerate(("Ox up.", "Go in.", "We do."), 11):
            editing.add_candidate(workspace, curated, position, text, "written", "curator")
            judge(workspace, curated, position, f"c{number}", "wrong", kind="ruling")
    found = cli("audit", "set", "--system", "hf:distilbert/distilgpt2")
    values = {name: figure["value"] for name, figure in found["metrics"].items()}
    assert (values["longest"], values["shortest"], values["random"]) == (1, 0, 0.25)
    assert found["won"]["longest"] == [
        question.stem.id for question in workspace.sets.questions(curated.id)
    ]
    assert found["metrics"]["hf:distilbert/distilgpt2"]["n"] == 3


def test_the_twin_has_the_same_questions_with_random_false_candidates(cli, workspace, frozen):
    twin = workspace.datasets.get(cli("freeze", "set", "--twin")["twin"])
    for ours, random in zip(*map(workspace.datasets.items, (frozen, twin)), strict=True):
        assert (ours.id, ours.context, ours.gold) == (random.id, random.context, random.gold)
        assert [candidate.origin for candidate in random.candidates] == ["random"] * 3
        assert ours.options != random.options
