"""What a person does on the Reconstruct screen, without the screen."""

import json

import pytest
from openpyxl import load_workbook

from coherence.evaluation.control import (
    baseline_run,
    best_first,
    run_now,
    runs_differing_only_in,
    specify_run,
    start_variant,
)
from coherence.evaluation.marks import change_marks
from coherence.features.reconstruction import human_baseline, marks
from coherence.features.reconstruction.pasted import read_pasted, try_pasted
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.items import Claim, Turn

COLLEAGUE = Actor(name="kim", role="owner")


@pytest.fixture
def dataset(workspace):
    """Four dialogues, of which the second repeats the first."""
    claims = [
        Claim(
            id=f"d{n}",
            turns=tuple(Turn(speaker="AB"[k % 2], text=f"{topic} {k}") for k in range(4)),
            hypothesis="So it is.",
            label=True,
        )
        for n, topic in enumerate(["tea", "tea", "rain", "trains"])
    ]
    return workspace.datasets.add("claims", "entailment", claims, Source())


def test_a_change_of_marks_is_a_later_entry_and_only_the_last_is_exported(
    workspace, dataset, tmp_path
):
    change_marks(workspace, dataset, "d2", ["old"])
    change_marks(workspace, dataset, "d2", [" small  talk", "small talk", ""], ["old"])
    marks.set_coherent(workspace, dataset, "d2", (2, 3, 0, 1), True)
    change_marks(workspace.acting_as(COLLEAGUE), dataset, "d2", note="=1+1")
    marks.set_coherent(workspace, dataset, "d3", (1, 0, 2, 3), True)
    marks.set_coherent(workspace, dataset, "d3", (1, 0, 2, 3), False)

    assert marks.export_marks(workspace, dataset, tmp_path / "notes.jsonl") == 2
    rows = map(json.loads, (tmp_path / "notes.jsonl").read_text().splitlines())
    assert [(r["id"], r["author"], r["tags"], r["note"], r["also_coherent"]) for r in rows] == [
        ("d2", "owner", ["small talk"], "", [[3, 4, 1, 2]]),
        ("d2", "kim", [], "=1+1", []),
    ]
    assert len(workspace.notes.all(f"marks:{dataset.hash}")) == 6
    marks.export_marks(workspace, dataset, tmp_path / "notes.xlsx")
    cell = load_workbook(tmp_path / "notes.xlsx").active["D3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_marks_are_refused_for_a_viewer_an_unknown_dialogue_or_a_broken_order(workspace, dataset):
    with pytest.raises(NotAllowedError):
        change_marks(workspace.acting_as(Actor(name="v", role="viewer")), dataset, "d0", note="x")
    with pytest.raises(InputError, match="no item"):
        change_marks(workspace, dataset, "d9", note="x")
    with pytest.raises(InputError, match="each turn once"):
        marks.set_coherent(workspace, dataset, "d0", (0, 0, 1, 2), True)
    assert workspace.notes.all(f"marks:{dataset.hash}") == []


def test_a_persons_first_orders_become_a_run_without_the_repeats(workspace, dataset):
    first = human_baseline.progress_of(workspace, dataset)[1]
    human_baseline.save_order(workspace, dataset, first.id, first.correct_order)
    second = human_baseline.progress_of(workspace, dataset)[1]
    human_baseline.save_order(workspace, dataset, second.id, second.correct_order[::-1])
    human_baseline.save_order(workspace, dataset, second.id, second.correct_order)

    run = human_baseline.make_run(workspace, dataset)
    assert [score.key for score in workspace.results.scores(run.id)] == ["d0", "d2"]
    assert (run.spec.system, run.metrics["exact"].value) == ("person:owner", 0.5)
    assert human_baseline.make_run(workspace, dataset).id == run.id
    assert human_baseline.progress_of(workspace.acting_as(COLLEAGUE), dataset) == ([], first)

    baseline = baseline_run(workspace, run, "random")
    run_job(workspace, baseline.id)
    assert baseline_run(workspace, run, "random").metrics == run.baselines["random"]


def test_an_order_cannot_skip_a_dialogue_or_a_turn(workspace, dataset):
    with pytest.raises(InputError, match="not the next"):
        human_baseline.save_order(workspace, dataset, "d3", (1, 2, 3, 4))
    with pytest.raises(InputError, match="each of the 4 turns"):
        human_baseline.save_order(workspace, dataset, "d0", (1, 2, 3))
    with pytest.raises(InputError, match="ordered no dialogue"):
        human_baseline.make_run(workspace, dataset)


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Ann: Hi\r\n\r\nBo: Hello\nthere", [("Ann", "Hi"), ("Bo", "Hello\nthere")]),
        ("Hi\nIt is 23:15", [("A", "Hi"), ("B", "It is 23:15")]),
    ],
)
def test_a_pasted_dialogue_is_read_with_or_without_speakers(text, turns):
    assert [(turn.speaker, turn.text) for turn in read_pasted(text).turns] == turns


@pytest.mark.parametrize(
    ("text", "systems"),
    [("", ["random"]), ("a\nb", []), ("a\nb", ["random", "nobody"]), ("a\nb", ["py:os:path"])],
)
def test_a_bad_paste_starts_nothing(workspace, text, systems):
    with pytest.raises(InputError):
        try_pasted(workspace, text, systems)
    assert workspace.jobs.all() == []


def test_each_systems_plain_run_comes_first_and_its_variants_are_found(workspace, dataset):
    shown = run_now(workspace, specify_run("reconstruct", dataset, "as-shown"))
    plain = run_now(workspace, specify_run("reconstruct", dataset, "turn-taking"))
    many = run_now(workspace, specify_run("reconstruct", dataset, "turn-taking", {"repeats": 9}))
    hidden = start_variant(workspace, plain, tags="hidden")
    runs = [hidden, many, shown, plain]
    assert best_first(runs) == [plain, shown, many, hidden]
    assert runs_differing_only_in(runs, plain, "tags") == [hidden, plain]
