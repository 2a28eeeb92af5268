from coherence.evaluation.control import run_now, specify_run
from coherence.features.entailment.conditions import (
    confusion,
    group_by_system,
    matching,
    score_answer,
    share_matching,
)
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.features.entailment.views import answer_column
from coherence.records.items import Turn
from tests.training import tiny

TRUTH = {"a": True, "b": True, "c": False, "d": False}


def case_of(key, positions=(0, 1, 2), **fields):
    turns = tuple(Turn(speaker="A", text=f"turn {k}") for k in positions)
    given = {"hypothesis": f"Claim {key}", "label": TRUTH[key], **fields}
    return EntailCase(id=key, cluster=key, turns=turns, positions=positions, **given)


def answers(**said):
    return {
        key: score_answer(case_of(key), None if label is None else EntailOutput(label=label))
        for key, label in said.items()
    }


def test_flips_are_split_by_direction_and_a_failure_is_none():
    original = answers(a=True, b=False, c=False, d=False)
    shuffled = answers(a=False, b=True, c=False, d=None)
    found = {kind: matching(shuffled, original, kind) for kind in ("flips", "lost", "gained")}
    assert found == {"flips": ["a", "b"], "lost": ["a"], "gained": ["b"]}


def test_the_share_of_flips_counts_only_items_asked_in_both_conditions():
    share = share_matching(answers(a=False, b=True, c=True), answers(a=True, b=True), "lost")
    assert (share.value, share.n) == (0.5, 2)


def test_the_confusion_matrix_leaves_out_items_without_an_answer():
    counts = confusion(answers(a=True, b=False, c=False, d=None))
    assert counts == {(True, True): 1, (True, False): 1, (False, True): 0, (False, False): 1}


def test_a_true_answer_for_turns_without_the_evidence_is_incoherent():
    case = case_of("a", evidence=(1, 1), with_spans=True)
    sound = tuple((start, end, start <= 1 <= end) for start, end in case.spans)
    credulous = tuple((start, end, True) for start, end in case.spans)
    counts = [
        score_answer(case, EntailOutput(label=True, spans=s)).misjudged_spans
        for s in (sound, credulous)
    ]
    assert counts == [0, 2]


def test_the_evidence_follows_its_turns_through_a_shuffle():
    column = answer_column("shuffled", case_of("a", (2, 0, 1), evidence=(1, 2)), None)
    assert [cell.text for cell in column.cells if cell.state == "evidence"] == ["turn 2", "turn 1"]


def test_a_group_joins_only_runs_on_the_same_items_with_one_source_of_orders(workspace):
    dataset = tiny.add(workspace, "few", tiny.claims())

    def entail(limit=None, **settings):
        return run_now(workspace, specify_run("entail", dataset, "majority", settings, limit=limit))

    sources = [
        run_now(workspace, specify_run("reconstruct", dataset, s)) for s in ("random", "as-shown")
    ]
    original, short = entail(), entail(limit=2, condition="shuffled")
    one, two = (entail(condition="reconstructed", orders=source.name) for source in sources)
    groups = group_by_system([original, short, one, two])
    assert [list(s.runs.values()) for s in groups] == [[original, one], [original, two], [short]]
    assert groups[2].label == "majority, first 2"
