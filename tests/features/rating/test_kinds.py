"""Rounds with several aspects, of pairs, and of whole dialogues. The ratings are scripted."""

import csv
from collections import Counter

import pytest
from openpyxl import load_workbook

import coherence
from coherence.analysis.preferences import pairs_of
from coherence.features.rating import deck
from coherence.formats import write_table
from coherence.records.errors import InputError
from coherence.records.rounds import Rating, RoundSettings
from tests.sample import write_lines

pytestmark = pytest.mark.slow

RUDE = "How rude is this reply?"


@pytest.fixture
def outputs(cli, tmp_path):
    """Imports replies to twelve contexts. A system is a function of the context's number."""

    def make(**systems):
        rows = (
            [f"q{k}", f"Say {k}", name, reply(k)]
            for k in range(12)
            for name, reply in systems.items()
        )
        write_table(["id", "context", "system", "reply"], rows, tmp_path / "outputs.csv")
        return cli("import", tmp_path / "outputs.csv", "--name", "outputs")["runs"]

    return make


@pytest.fixture
def fill(cli, tmp_path):
    """Has a rater fill their sheet by a rule, and returns its rows."""

    def rate(rater, answer):
        cli("rate", "r", "--out", tmp_path / f"{rater}.csv", "--rater", rater)
        with (tmp_path / f"{rater}.csv").open(encoding="utf-8-sig") as file:
            rows = [row | {"score": answer(row)} for row in csv.DictReader(file)]
        cli("rate", "r", "--file", write_lines(tmp_path / f"{rater}.jsonl", rows))
        return rows

    return rate


def words(count):
    return lambda k: " ".join([f"word{k}"] * count)


def longer(row):
    return 1 if len(row["reply_1"]) > len(row["reply_2"]) else "reply 2"


def saved(cli, workspace):
    return list(workspace.datasets.items(workspace.datasets.get(cli("ratings", "r")["name"])))


def test_each_aspect_is_asked_in_its_own_words_and_has_its_own_means(cli, workspace, outputs, fill):
    outputs(alpha=words(1), beta=words(2))
    own = (f"question.rudeness={RUDE}", "labels.rudeness=Polite | Curt, cold | Insulting")
    settings = (part for each in ("aspects=fluency,rudeness", *own) for part in ("--set", each))
    assert cli("round", "outputs", "--name", "r", *settings)["replies"] == 24

    def answer(row):
        is_long = len(row["reply"].split()) == 2
        return ("insulting" if is_long else 1) if row["question"] == RUDE else 5 - is_long

    rows = fill("a", answer)
    assert rows[0]["reply"] == rows[1]["reply"] != rows[2]["reply"]
    assert rows[0]["question"] == "How fluent is this reply?"
    assert rows[1]["scale"] == "1 = Polite; 2 = Curt, cold; 3 = Insulting"
    assert [(m["aspect"], m["system"], m["value"], m["n"]) for m in cli("rate", "r")["means"]] == [
        ("fluency", "alpha", 5, 12),
        ("fluency", "beta", 4, 12),
        ("rudeness", "beta", 3, 12),
        ("rudeness", "alpha", 1, 12),
    ]
    beta = [one.ratings for one in saved(cli, workspace) if one.system == "beta"]
    assert beta == [{"fluency": (4,), "rudeness": (3,)}] * 12
    too_high = Rating(token="t", code=rows[1]["code"], rater="a", score=4)
    with pytest.raises(InputError, match="from 1 to 3"):
        deck.record_ratings(workspace, workspace.rounds.get("r"), [too_high])


def test_the_first_ratings_give_intervals_no_wider_than_the_scale(cli, outputs, fill):
    outputs(alpha=words(1), beta=words(2))
    cli("round", "outputs", "--name", "r", "--set", "contexts=2")
    scores = iter([1, 2, 5, 4])
    fill("a", lambda row: next(scores))
    assert {(mean["low"], mean["high"]) for mean in cli("rate", "r")["means"]} == {(1, 5)}


def test_a_question_of_ones_own_never_gets_the_labels_of_the_usual_one(cli, outputs, tmp_path):
    outputs(alpha=words(1), beta=words(2))
    (aspect,) = cli("round", "outputs", "--name", "r", "--set", f"question={RUDE}")["aspects"]
    assert aspect["name"] != "appropriateness"
    cli("rate", "r", "--out", tmp_path / "a.xlsx", "--rater", "a")
    text = str([list(sheet.values) for sheet in load_workbook(tmp_path / "a.xlsx")])
    assert RUDE in text and "1 = Not at all" in text and "Fits well" not in text
    # As the first release stored its rounds.
    stored = {"aspect": "appropriateness", "contexts": 50, "seed": 0, "guidelines": "Read."}
    for question, highest in ((RUDE, "Extremely"), ("How well does this reply fit here?", "Fits")):
        (then,) = RoundSettings(**stored, question=question).aspects
        assert (then.name, then.question) == ("appropriateness", question)
        assert then.labels[-1].startswith(highest)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"aspects": "fluency,overall", "question": RUDE}, "Write it as question.NAME"),
        ({"aspects": ["fluency", "Fluency"]}, "same name"),
        ({"labels": "0|1|2"}, "Scores count from 1"),
        ({"labels": "Only one"}, "at least 2"),
        ({"kind": "pairs", "labels": "Bad|Good"}, "1, 2 or a tie"),
        ({"questoin": RUDE}, "Did you mean 'question'"),
        ({"aspect": "a/b"}, "letters, digits and spaces"),
        ({"kind": "triples"}, "'replies', 'pairs' or 'dialogues'"),
        ({"kind": "dialogues"}, "takes datasets of dialogues"),
    ],
)
def test_settings_that_make_no_sense_are_refused(outputs, settings, message):
    runs = outputs(alpha=words(1), beta=words(2)).values()
    with pytest.raises(InputError, match=message):
        coherence.Workbench().make_round(runs, "r", **settings)


def test_pairs_are_blind_on_random_sides_and_rank_the_systems(cli, workspace, outputs, fill):
    outputs(alpha=words(1), beta=words(2), gamma=words(3))
    assert cli("round", "outputs", "--name", "r", "--set", "kind=pairs")["replies"] == 36
    rows = fill("a", longer)
    fill("b", lambda row: "Tie" if row["context"].endswith("Say 3") else longer(row))
    assert not any(name in str(rows) for name in ("alpha", "beta", "gamma"))
    assert 10 <= Counter(row["score"] for row in rows)[1] <= 26
    found = cli("rate", "r")
    assert [one["system"] for one in found["strengths"]] == ["gamma", "beta", "alpha"]
    assert found["strengths"][0]["low"] > 0 > found["strengths"][2]["high"]
    assert {(one["wins"], one["losses"]) for one in found["head_to_head"]} == {(12, 0)}
    pairs = pairs_of(saved(cli, workspace), "overall")
    assert len(pairs) == 36
    assert all(p.outcomes[0] == (len(p.first.reply) > len(p.second.reply)) for p in pairs)
    assert sum(pair.outcomes[1] == 0.5 for pair in pairs) == 3


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_exported_pairs_import_as_the_same_pairs(cli, workspace, outputs, fill, tmp_path, suffix):
    outputs(alpha=words(1), beta=words(2))
    cli("round", "outputs", "--name", "r", "--set", "kind=pairs")
    fill("a", longer)
    cli("export", cli("ratings", "r")["name"], "--out", tmp_path / f"pairs.{suffix}")
    cli("import", tmp_path / f"pairs.{suffix}", "--name", "again")
    assert workspace.datasets.get("again").hash == workspace.datasets.get("r-v1").hash


def test_identical_replies_tie_unasked_but_only_as_far_as_raters_have_come(
    cli, workspace, outputs, fill
):
    outputs(alpha=words(1), beta=lambda k: words(1 + k % 2)(k))
    made = cli("round", "outputs", "--name", "r", "--set", "kind=pairs")
    assert (made["replies"], made["complete"], made["strengths"]) == (6, 0, [])
    rated = workspace.rounds.get("r")
    first, second = deck.queue(workspace, rated, "a")[:2]
    deck.record_ratings(workspace, rated, [Rating(token="t", code=first, rater="a", score=3)])
    assert cli("rate", "r")["complete"] == workspace.rounds.positions(rated.id)[second]
    fill("a", longer)
    (met,) = cli("rate", "r")["head_to_head"]
    assert (met["first"], met["wins"], met["ties"], met["losses"]) == ("beta", 5, 7, 0)


def test_many_systems_take_turns_so_that_all_meet_equally(cli, workspace, outputs):
    outputs(**{f"system{size}": words(size) for size in range(1, 6)})
    cli("round", "outputs", "--name", "r", "--set", "kind=pairs", "--set", "pairs_per_context=5")
    pairs = workspace.rounds.replies(workspace.rounds.get("r").id)
    assert list(Counter(frozenset(p.systems + p.systems_b) for p in pairs).values()) == [6] * 10


def test_whole_dialogues_hide_their_systems_name_and_give_its_mean(cli, workspace, fill, tmp_path):
    def log(model, k):
        said = ("user", f"Question {k}"), (model, "Fine, thanks." if model == "Kind" else "No.")
        return {"id": f"{model}-{k}", "model": model} | {
            "messages": [{"role": who, "content": text} for who, text in said]
        }

    logs = [log(model, k) for model, count in (("Kind", 5), ("Terse", 3)) for k in range(count)]
    cli("import", write_lines(tmp_path / "logs.jsonl", logs), "--name", "logs")
    made = cli("round", "logs", "--name", "r", "--set", "contexts=4")
    assert (made["kind"], made["system_column"], made["replies"]) == ("dialogues", "model", 7)
    assert made["warnings"] == ["Dialogues of Terse: only 3 of the 4 that were asked for exist."]
    rows = fill("a", lambda row: 5 if "System: Fine" in row["context"] else 2)
    assert "kind" not in str(rows).lower() and "terse" not in str(rows).lower()
    means = [(one["system"], one["value"], one["n"]) for one in cli("rate", "r")["means"]]
    assert means == [("Kind", 5, 4), ("Terse", 2, 3)]
    assert {(len(one.context), one.reply) for one in saved(cli, workspace)} == {(2, "")}


def test_asking_for_more_than_there_is_is_said(cli, outputs):
    runs = outputs(alpha=words(1), beta=words(2)).values()
    said = "only 12 of the 50 that were asked for"
    for command in (
        ("round", *runs, "--name", "r"),
        ("filter", "outputs", "--name", "some", "--set", "sample=50"),
        ("run", "generate", "outputs", "--system", "echo", "--limit", 50),
    ):
        assert said in cli(*command)["warnings"][0]
    assert cli("round", *runs, "--name", "all", "--set", "contexts=12")["warnings"] == []
    bench = coherence.Workbench()
    for call in (
        lambda: bench.make_round(runs, "again"),
        lambda: bench.filter("outputs", "others", sample=50),
        lambda: bench.run("generate", "outputs", "echo", limit=50),
    ):
        with pytest.warns(UserWarning, match=said):
            call()


def test_a_renamed_run_has_its_new_name_in_a_round_and_its_ratings(cli, outputs, fill, tmp_path):
    runs = outputs(alpha=words(1), beta=words(2))
    cli("round", "outputs", "--name", "r")
    fill("a", lambda row: len(row["reply"].split()))
    earlier = cli("ratings", "r")["name"]
    cli("rename", runs["alpha"], "ours")
    shown = [cli("rate", "r", "--log", tmp_path / "log.csv"), cli("correlate", earlier)]
    shown += [cli("correlate", cli("ratings", "r")["name"]), (tmp_path / "log.csv").read_text()]
    assert all("ours" in str(each) and "'alpha'" not in str(each) for each in shown)
    assert "alpha" not in shown[-1]
