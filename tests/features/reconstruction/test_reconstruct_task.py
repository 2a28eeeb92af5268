import json
from collections import Counter
from itertools import pairwise, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.evaluation.figures import measure
from coherence.features.reconstruction.metrics import order_stats
from coherence.features.reconstruction.records import ReconstructSettings, shuffle_dialogues
from coherence.features.reconstruction.systems.baselines import turn_taking
from coherence.features.reconstruction.task import TASK
from coherence.features.reconstruction.text import read_order
from coherence.records.items import Dialogue, Turn
from coherence.records.jobs import Score
from coherence.records.orders import arranged, identity, seeded
from tests.training import tiny

pytestmark = pytest.mark.slow

FOUR = tiny.turns("a", "b", "c", "d")
STUDY = [
    # The file, its size, what as-shown gets right, and turn-taking's means and deviations.
    ("dialogsum.test.processed-output-permuted", 478, 0, 442 / 4428, (3.2, 0.7), (21.5, 0.7)),
    ("sled-dataset-permuted", 350, 41, 365 / 1440, (33.3, 2.4), (43.5, 1.5)),
]


@pytest.mark.parametrize(("file", "size", "whole", "placed", "exact", "element"), STUDY)
def test_the_baselines_agree_with_the_reference_values(
    file, size, whole, placed, exact, element, shared, cli
):
    cli("import", shared / "data" / "shuffles" / f"{file}.json", "--name", "study")
    shown = cli("run", "reconstruct", "study", "--system", "as-shown")
    assert (shown["items"], shown["failed"]) == (size, 0)
    assert shown["metrics"]["exact"]["value"] == pytest.approx(whole / size)
    assert shown["metrics"]["element"]["value"] == pytest.approx(placed)
    taking = cli("run", "reconstruct", "study", "--system", "turn-taking")["metrics"]
    for name, (mean, deviation) in {"exact": exact, "element": element}.items():
        assert abs(100 * taking[name]["value"] - mean) <= 3 * deviation


@given(st.integers(2, 12).flatmap(lambda n: st.tuples(*[st.permutations(identity(n))] * 2)))
def test_tau_is_scipys(orders):
    from scipy.stats import kendalltau

    correct, order = orders
    places = identity(len(order))
    expected = kendalltau([correct.index(p) for p in places], [order.index(p) for p in places])
    stats = order_stats(tiny.turns(*map(str, places)), correct, order)
    assert stats["tau"] == pytest.approx(expected.statistic)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ((2, 4, 1, 3), (1, 4, 0, 3, 4)),
        ((1, 3, 2, 4), (0, 0, 0, 2, 2)),
        ((2, 4), (0, 2, 1, 1, 2)),
        ((2, 2, 1, 9), (0, 2, 1, 0, 1)),
        ((2, 4, 1, 3, 5), (0, 4, 1, 3, 4)),
        ((), (0, 0, 1, 0, 0)),
    ],
)
def test_an_order_is_scored_place_by_place_and_unrepaired(order, expected):
    stats = order_stats(FOUR, (2, 4, 1, 3), order)
    names = ("exact", "placed", "unusable", "pairs_kept", "longest_run")
    assert tuple(stats[name] for name in names) == expected
    assert stats["turns"] == 4


def test_swapping_identical_turns_is_an_error_only_in_the_strict_figures():
    stats = order_stats(tiny.turns("yes", "so", "yes", "yes"), (1, 2, 3, 4), (3, 2, 1, 4))
    assert (stats["exact"], stats["placed"]) == (0, 2)
    assert (stats["exact_lenient"], stats["placed_lenient"]) == (1, 4)
    across_speakers = order_stats(tiny.turns("yes", "yes"), (1, 2), (2, 1))
    assert across_speakers["placed_lenient"] == 0


@given(st.lists(st.lists(st.integers(0, 5), max_size=5), min_size=2, max_size=12), st.randoms())
def test_metrics_do_not_depend_on_the_order_of_items(orders, rng):
    scores = [
        Score(position=k, key=str(k), cluster=str(k // 2), stats=order_stats(FOUR, (2, 4, 1, 3), o))
        for k, o in enumerate(orders)
    ]
    again = measure(TASK, rng.sample(scores, len(scores)))
    for name, figure in measure(TASK, scores).items():
        assert again[name].model_dump() == pytest.approx(figure.model_dump())


def changes(speakers):
    return sum(a != b for a, b in pairwise(speakers))


@given(st.text("ABC", min_size=1, max_size=7), st.integers())
def test_turn_taking_alternates_as_much_as_any_order_can(speakers, seed):
    order = turn_taking([Turn(speaker=s, text="") for s in speakers], seeded(seed))
    assert sorted(order) == list(identity(len(speakers)))
    assert changes(arranged(speakers, order)) == max(map(changes, set(permutations(speakers))))
    most = max(Counter(speakers).values())
    assert speakers[order[0] - 1] == min(s for s in speakers if speakers.count(s) == most)


def test_repeats_are_new_shuffles_that_share_a_cluster():
    cases = shuffle_dialogues(tiny.dialogues()[2:3], ReconstructSettings(repeats=3), 0)
    assert [case.id for case in cases] == ["d2", "d2#2", "d2#3"]
    assert cases[0].correct_order == tiny.ORDERS[2] != cases[1].correct_order
    assert len({case.cluster for case in cases}) == 1
    assert {arranged(c.shown, c.correct_order) for c in cases} == {tiny.dialogues()[2].turns}


def test_repeated_dialogues_share_a_cluster_and_can_be_left_out():
    items = [Dialogue(id=name, turns=FOUR) for name in "xy"] + [Dialogue(id="z", turns=FOUR[:1])]
    assert [case.cluster for case in shuffle_dialogues(items, ReconstructSettings(), 0)] == [
        "x",
        "x",
    ]
    assert [
        case.id for case in shuffle_dialogues(items, ReconstructSettings(distinct=True), 0)
    ] == ["x"]


def test_tags_change_neither_the_shuffle_nor_who_speaks_with_whom():
    items = [Dialogue(id=str(k), turns=FOUR) for k in range(20)]
    given, renamed, hidden = (
        shuffle_dialogues(items, ReconstructSettings(tags=tags), 0)
        for tags in ("given", "renamed", "hidden")
    )
    assert [c.correct_order for c in given] == [c.correct_order for c in renamed]
    assert {turn.speaker for case in hidden for turn in case.shown} == {""}
    names = [[t.speaker for t in arranged(c.shown, c.correct_order)] for c in renamed]
    assert [a == c != b == d for a, b, c, d in names] == [True] * 20
    assert {a < b for a, b, _, _ in names} == {True, False}


@pytest.mark.parametrize(
    ("output", "order"),
    [
        ("The 3 turns go: [2, 3,1]. Or [1]", (2, 3, 1)),
        ("[2, 3, 3", (2, 3, 3)),
        ("[laughter] 2, 1", (2, 1)),
        ("1) A: Hello\n2) B: Hi", ()),
        ("I cannot say.", ()),
    ],
)
def test_free_output_is_read_as_it_stands(output, order):
    assert read_order(output) == order


def test_an_export_scores_as_its_run_did_but_not_against_other_shuffles(workspace, cli, tmp_path):
    tiny.add(workspace, "few", tiny.dialogues())
    run, file = cli("run", "reconstruct", "few", "--system", "random"), tmp_path / "orders.jsonl"
    cli("export", run["run"], "--out", file)
    command = ("score", "reconstruct", "few", "--predictions", file)
    assert cli(*command)["metrics"] == run["metrics"]
    assert "shuffled differently" in cli(*command, "--set", "shuffles=new", fails=2)


def test_orders_under_the_studys_key_are_scored(workspace, cli, tmp_path):
    tiny.add(workspace, "few", tiny.dialogues())
    file = tmp_path / "orders.json"
    file.write_text(json.dumps([{"id": f"d{k}", "correct_order": tiny.ORDERS[k]} for k in (0, 1)]))
    reply = cli("score", "reconstruct", "few", "--predictions", file)
    assert (reply["metrics"]["exact"]["value"], reply["failed"]) == (0.5, 2)


class Backwards:
    def order(self, turns):
        return list(range(len(turns), 0, -1)) if len(turns) == 3 else None


def test_a_persons_own_object_orders_and_its_bad_answer_fails_one_item(workspace, cli):
    tiny.add(workspace, "few", tiny.dialogues())
    reply = cli("run", "reconstruct", "few", "--system", f"py:{__name__}:Backwards")
    assert [failure["id"] for failure in reply["failures"]] == ["d2"]
    assert workspace.results.find(1, "d0").output["order"] == [3, 2, 1]


def test_a_prompt_without_the_dialogue_is_refused(workspace, cli):
    tiny.add(workspace, "few", tiny.dialogues())
    said = cli("run", "reconstruct", "few", "--system", "random", "--set", "prompt=Go", fails=2)
    assert "must contain {dialogue}" in said
