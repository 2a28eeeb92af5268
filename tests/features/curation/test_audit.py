import pytest

from coherence.features.curation.audit import shortcut_warnings
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.mining import create_set, plan_set
from coherence.records.datasets import Source
from coherence.records.items import Candidate, Question
from tests.sample import dialogue, judge, make_ready, make_set, write_lines


def set_with_gold_of(workspace, lengths):
    """Its false candidates have 4, 6 and 8 words."""
    talks = [
        dialogue(str(k), "One.", "Two.", "Three.", " ".join(["Tea", *[f"g{k}"] * (length - 1)]))
        for k, length in enumerate(lengths)
    ]
    lines = [dialogue("r", "Tea a b c", "Tea d e f g h", "Tea i j k l m n o")]
    asked, searched = (
        workspace.datasets.add(name, "dialogues", items, Source())
        for name, items in (("asked", talks), ("searched", lines))
    )
    return create_set(workspace, plan_set(workspace, "set", asked, [searched], {"method": "bm25"}))


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([3, 5, 7, 9], []),
        ([3, 5, 7, 7], [("Longest", "Never picking", "shorter")]),
        ([3, 9, 9, 9], [("Longest", "Picking", "longer")]),
    ],
)
def test_a_shortcut_is_reported_on_either_side_of_chance(cli, workspace, lengths, expected):
    curated = set_with_gold_of(workspace, lengths * 6)
    make_ready(workspace, curated, *range(8))
    assert shortcut_warnings(workspace, curated) == []
    make_ready(workspace, curated, *range(8, 24))
    warnings = shortcut_warnings(workspace, curated)
    assert warnings == cli("audit", "set")["warnings"]
    assert len(warnings) == len(expected)
    for warning, parts in zip(warnings, expected, strict=True):
        assert all(part in warning for part in parts), warning


def test_the_datasheet_counts_what_was_retrieved_and_what_was_removed(cli, workspace):
    curated = make_set(workspace, limit=3, k=6)
    make_ready(workspace, curated, 0)
    judge(workspace, curated, 0, "c3", "wrong", kind="ruling", reasons=("wrong tense",))
    judge(workspace, curated, 0, "c4", "acceptable", kind="ruling")
    judge(workspace, curated, 1, "c1", "ungrammatical", kind="ruling")
    judge(workspace, curated, 2, "gold", "wrong", kind="ruling", reasons=("generic",))
    sheet = datasheet_of(workspace.datasets.get(cli("freeze", "set")["name"]))
    assert (
        "18 candidates from bm25 (words shared with GOLD): 3 kept as wrong, 1 removed as "
        "acceptable, 1 removed as ungrammatical, 13 not decided."
    ) in sheet
    assert "Reasons given for dropping a question: generic 1." in sheet
    assert "Reasons given for calling a candidate wrong: wrong tense 1." in sheet
    assert "No model screened" in sheet


@pytest.mark.parametrize("counts", [[1, 1], [1, 9]])
def test_a_ranking_says_when_mean_and_summed_loss_disagree(cli, workspace, tmp_path, counts):
    context, false = dialogue("d", "Tea?").turns, (Candidate(id="c", text="No."),)
    asked = [Question(id="q", context=context, gold="Yes.", candidates=false)]
    workspace.datasets.add("asked", "selection", asked, Source())
    for name, scores, sizes in (("one", [-1, -2], counts), ("two", [-2, -1], counts[::-1])):
        rows = [{"id": "q", "loglikelihoods": scores, "token_counts": sizes}]
        file = write_lines(tmp_path / f"{name}.jsonl", rows)
        cli("score", "select", "asked", "--predictions", file, "--name", name)
    warnings = " ".join(cli("leaderboard", "select", "asked")["warnings"])
    assert ("two is ahead of one on 'Accuracy', and behind" in warnings) == (counts != [1, 1])
