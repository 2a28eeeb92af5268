import numpy as np
import pytest
from scipy.stats import binomtest

from coherence.features.curation import growing
from coherence.features.curation.datasheet import datasheet_of
from coherence.records.datasets import Source
from tests.sample import dialogue, make_ready, make_set


@pytest.mark.parametrize(("gap", "disagreement"), [(0.05, 0.25), (0.1, 0.4)])
def test_the_questions_needed_show_the_gap_about_four_times_in_five(gap, disagreement):
    size, rng = growing.questions_needed(gap, disagreement), np.random.default_rng(0)
    shares = [(disagreement + gap) / 2, (disagreement - gap) / 2, 1 - disagreement]
    found = [binomtest(a, a + b).pvalue < 0.05 for a, b, _ in rng.multinomial(size, shares, 300)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.07)
    assert growing.detectable_gap(size, disagreement) == pytest.approx(gap, rel=0.01)


def test_the_size_is_said_before_any_set_exists(cli):
    assert cli("size", "--gap", 0.1)["questions"] == 197
    for gap in (0, 5, "nan"):
        assert "five points is 0.05" in cli("size", "--gap", gap, fails=2)
    assert "14 points or more. For 10 points, about 200" in growing.describe_power(100)
    assert "cannot tell" in growing.describe_power(3)


@pytest.mark.parametrize("sample", [False, True])
def test_a_set_grows_and_keeps_its_judgements(cli, workspace, sample):
    curated = make_set(workspace, sample=sample)
    make_ready(workspace, curated, 0)
    before, first = list(workspace.sets.questions(curated.id)), cli("freeze", "set")
    grown = cli("grow", "set", "--count", 3)
    assert (grown["added"], grown["states"]) == (3, {"open": 6, "ready": 1})
    after = list(workspace.sets.questions(curated.id))
    assert after[:4] == before
    assert len({question.stem.id for question in after}) == 7
    assert cli("freeze", "set")["hash"] == first["hash"]
    make_ready(workspace, curated, 6)
    assert cli("freeze", "set")["changes"] == [f"Question {after[6].stem.id}: added."]


def test_a_set_grows_from_other_dialogues_unless_their_form_would_tell(cli, workspace):
    curated = make_set(workspace, limit=1)
    (own,) = workspace.sets.questions(curated.id)
    texts = ("Hello.", "Hi.", "Where is it?", "It is in the kitchen.")
    others = [dialogue(own.stem.id, *texts), dialogue("copy", *own.stem.dialogue)]
    workspace.datasets.add("others", "dialogues", others, Source(licence="CC0"))
    workspace.datasets.add("lower", "dialogues", [dialogue("d", *map(str.lower, texts))], Source())
    assert "give GOLD away" in cli("grow", "set", "--count", 5, "--dataset", "lower", fails=2)
    assert "at least one" in cli("grow", "set", "--count", 0, fails=2)
    grown = cli("grow", "set", "--count", 5, "--dataset", "others")
    assert (grown["added"], "only 1 of the 5" in grown["warnings"][0]) == (1, True)
    assert "no more" in cli("grow", "set", "--count", 5, "--dataset", "others", fails=2)
    make_ready(workspace, curated, 0, 1)
    version = workspace.datasets.get(cli("freeze", "set")["name"])
    assert len({question.group for question in workspace.datasets.items(version)}) == 2
    assert "Questions: others" in datasheet_of(version)
    assert version.source.licence == "CC0"
