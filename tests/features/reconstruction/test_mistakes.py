import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.features.reconstruction import patterns
from coherence.features.reconstruction.links import links
from coherence.features.reconstruction.metrics import order_stats
from coherence.features.reconstruction.mistakes import (
    kept_links,
    mistakes_in,
    placements,
    score_order,
    severity,
)
from coherence.features.reconstruction.records import (
    Ordering,
    ReconstructSettings,
    shuffle_dialogues,
)
from coherence.features.reconstruction.views import SystemOrder, by_shuffle, order_columns
from coherence.records.items import Dialogue, Turn


def turns(length, word="turn"):
    return tuple(Turn(speaker="AB"[k % 2], text=f"{word} {k}") for k in range(length))


def answered(name, positions, length=None, seed=0, **settings):
    """A shuffle of a dialogue, and the output that puts its turns at `positions`."""
    dialogue = Dialogue(id=name, turns=turns(length or len(positions), name))
    case = shuffle_dialogues([dialogue], ReconstructSettings(**settings), seed)[-1]
    return case, Ordering(order=tuple(case.correct_order[k] for k in positions))


def scored_order(case, output):
    return score_order(turns(len(case.shown), case.dialogue_id), case, output)


def scored_orders(**orders):
    return {name: scored_order(*answered(name, order)) for name, order in orders.items()}


@pytest.mark.parametrize(
    ("positions", "names"),
    [
        ((0, 1, 2, 3, 4, 5), ()),
        ((0, 2, 1, 3, 4, 5), ("neighbours",)),
        ((0, 3, 4, 1, 2, 5), ("block",)),
        ((0, 2, 3, 4, 1, 5), ("turn",)),
        ((0, 3, 2, 1, 4, 5), ("speaker",)),
        ((0, 4, 3, 2, 1, 5), ("scrambled",)),
        ((4, 5, 2, 3, 0, 1), ("block", "opening", "ending")),
        ((1, 0, 2, 5, 4, 3), ("neighbours", "speaker", "opening", "ending")),
        ((0, 1, 2, 3, 4), ("unusable",)),
        ((0, 1, 2, 3, 4, 4), ("unusable",)),
        ((0, 1, 2, 3, 4, 5, None), ("unusable",)),
        (None, ("failed",)),
    ],
)
def test_errors_are_named(positions, names):
    assert mistakes_in(positions, turns(6)) == names


def test_an_order_that_keeps_most_links_is_named_by_its_few_moves_and_is_not_all_wrong():
    order = (0, 1, 9, 10, 2, 3, 4, 13, 5, 6, 7, 8, 11, 12)
    assert len(kept_links(order)) == 8
    assert mistakes_in(order, turns(14)) == ("turn", "block", "ending")
    assert "".join(state[0] for state in placements(order)) == "rrwwssswssssss"


@given(st.permutations(range(7)))
def test_no_fewer_turns_could_have_moved_and_every_wrong_order_has_a_name(order):
    longest = []
    for k, position in enumerate(order):
        longest.append(1 + max((longest[j] for j in range(k) if order[j] < position), default=0))
    states = placements(order)
    assert states.count("wrong") <= len(order) - max(longest)
    shifted = [at for at, state in zip(order, states, strict=True) if state == "shifted"]
    assert shifted == sorted(shifted)
    is_wrong = list(order) != sorted(order)
    assert ("wrong" in states) == is_wrong
    assert bool(set(mistakes_in(tuple(order), turns(7))) - {"opening", "ending"}) == is_wrong


@pytest.mark.parametrize("tags", ["renamed", "hidden"])
@pytest.mark.parametrize("order", [(0, 4, 3, 2, 1, 5), (0, 3, 2, 1, 4, 5)])
def test_errors_are_named_from_the_true_dialogue_whatever_the_system_was_shown(tags, order):
    retagged = scored_order(*answered("d", order, tags=tags))
    assert retagged.mistakes == scored_order(*answered("d", order)).mistakes


@given(st.permutations(range(1, 6)) | st.lists(st.integers(-1, 7), max_size=7))
def test_the_links_that_are_sliced_add_up_to_the_metric_of_adjacent_pairs(order):
    case, _ = answered("d", (), length=5, tags="hidden")
    said = (*turns(1), Turn(speaker="B", text="Tell me. Why?! "), *turns(3))
    found = links(case, Ordering(order=tuple(order)), Dialogue(id="d", turns=said))
    assert (
        sum(kept for _, kept in found)
        == order_stats(case.shown, case.correct_order, order)["pairs_kept"]
    )
    assert [values["link.after"] == "A question" for values, _ in found] == [
        False,
        True,
        False,
        False,
    ]
    assert {values["link.speakers"] for values, _ in found} == {"Different"}


def test_exchanging_identical_turns_is_named_apart_from_real_errors():
    hello, *rest = turns(4)
    original = (hello, rest[0], hello, *rest[1:])
    assert mistakes_in((2, 1, 0, 3, 4), original) == ("identical",)
    assert mistakes_in((2, 1, 0, 4, 3), original) == ("neighbours", "ending", "identical")


def test_severity_runs_from_the_true_order_to_its_reverse():
    orders = [(0, 1, 2, 3), (1, 0, 2, 3), (3, 2, 1, 0), (0, 1)]
    assert [severity(order, 4) for order in orders] == [0, 1 / 6, 1, 1]


@given(st.permutations(range(1, 6)) | st.lists(st.integers(-1, 7), max_size=7), st.integers(0, 9))
def test_the_inspector_and_the_metrics_agree_on_any_output(order, seed):
    case, _ = answered("d", (), length=5, seed=seed)
    output = Ordering(order=tuple(order))
    scored, stats = scored_order(case, output), order_stats(case.shown, case.correct_order, order)
    column = order_columns(turns(5, "d"), [SystemOrder("s", "s", case, output)])[2]
    assert (not scored.mistakes) == stats["exact"]
    assert ("unusable" in scored.mistakes) == stats["unusable"]
    assert scored.placed == stats["placed"] == sum(c.state == "right" for c in column.cells)


def test_answers_to_different_shuffles_never_share_a_board():
    answers = [SystemOrder("s", "s", *answered("d", range(6), seed=seed)) for seed in (0, 1, 0)]
    groups = by_shuffle(answers)
    assert [len(group) for group in groups] == [2, 1]
    for group in groups:
        shuffle, original, first, *_ = order_columns(turns(6, "d"), group)
        assert [cell.text for cell in shuffle.cells] == [t.text for t in group[0].case.shown]
        assert [cell.text for cell in first.cells] == [cell.text for cell in original.cells]


def test_a_column_shows_the_tags_that_its_system_saw():
    answer = SystemOrder("s", "s", *answered("d", range(4), tags="hidden"))
    columns = order_columns(turns(4, "d"), [answer])
    assert ["".join(cell.speaker for cell in each.cells) for each in columns] == ["", "ABAB", ""]


def test_patterns_count_by_length_position_and_error():
    run = list(scored_orders(a=(0, 1, 2), b=(1, 0, 2), c=(0, 1, 3, 2)).values())
    lengths, positions = patterns.by_length(run), patterns.by_position(run)
    assert {band: (p.estimate.value, p.estimate.n) for band, p in lengths.items()} == {
        (2, 3): (0.5, 2),
        (4, 4): (0, 1),
    }
    assert lengths[2, 3].chance == pytest.approx(1 / 6)
    assert [p.estimate.value for p in positions.values()] == pytest.approx([2 / 3] * 3 + [0])
    assert patterns.position_map(run)[0, 1] == (1, 3)
    assert patterns.position_map(run)[3, 2] == (1, 1)
    assert patterns.by_mistake(run)["neighbours"].value == pytest.approx(2 / 3)


def test_a_dialogue_that_is_right_on_some_shuffles_only_is_found():
    orders = [("a", 1, (0, 1, 2)), ("a", 2, (1, 0, 2)), ("b", 1, (0, 1, 2)), ("b", 2, (0, 1, 2))]
    run = [scored_order(*answered(name, order, repeats=k)) for name, k, order in orders]
    assert patterns.consistency(run) == {"a": "sometimes", "b": "always"}
    assert [each.value for each in patterns.by_shuffle(run).values()] == [1, 0.5]
