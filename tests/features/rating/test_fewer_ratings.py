"""A judge's scores of all replies narrow the intervals of scripted ratings of a part."""

import csv
import re

import pytest

import coherence
from coherence.features.rating import deck
from coherence.formats import write_table
from coherence.records.items import Dialogue, Turn
from coherence.records.rounds import Rating
from tests.backends.server import ModelServer
from tests.test_contract import drawn, html_of

pytestmark = pytest.mark.slow

QUALITY = {"alpha": (3, 4, 5, 5, 2), "beta": (1, 4, 2, 3, 1, 2, 5)}


def quality(system, k):
    return QUALITY[system][k % len(QUALITY[system])]


class ReadsTheMark:
    """Follows people exactly, on another scale, and favours alpha."""

    scale, needs_references = (0.0, 2.0), False

    @property
    def provenance(self):
        return {"rule": "mark"}

    def score(self, replies):
        return [int(one.reply[-1]) / 10 + one.reply.startswith("Well") for one in replies]


def judged(server):
    return sum("mark" in prompt for prompt in server.answered)


def rated_round(tmp_path, answer, **settings):
    bench, opening = coherence.Workbench(), {"alpha": "Well", "beta": "So"}
    rows = (
        [f"q{k}", f"Say {k}", system, f"{opening[system]}, mark {quality(system, k)}"]
        for k in range(140)
        for system in QUALITY
    )
    write_table(["id", "context", "system", "reply"], rows, tmp_path / "outputs.csv")
    bench.import_file(tmp_path / "outputs.csv", "outputs")
    bench.make_round(["outputs"], "r", contexts=30, **settings)
    for rater in "ab":
        bench.rating_sheet("r", rater, sheet := tmp_path / f"{rater}.csv")
        with sheet.open(encoding="utf-8-sig") as file:
            scores = [[row["code"], rater, answer(row)] for row in csv.DictReader(file)]
        write_table(["code", "rater", "score"], scores, tmp_path / "filled.csv")
        bench.rate("r", tmp_path / "filled.csv")
    return bench, bench.save_ratings("r").name


def test_the_rest_of_a_rounds_runs_narrow_its_means(tmp_path):
    bench, ratings = rated_round(tmp_path, lambda row: row["reply"][-1])
    found = bench.fewer_ratings(ratings, ReadsTheMark())
    for mean in found.systems:
        assert (mean.n, mean.unrated) == (30, 110)
        assert mean.value == pytest.approx(
            sum(quality(mean.system, k) for k in range(140)) / 140, abs=0.1
        )
        assert mean.high - mean.low < 0.7 * (mean.people.high - mean.people.low)
    assert found.ratings_saved == 2 * sum(mean.replies_saved for mean in found.systems)
    assert f"saves about {found.ratings_saved} ratings" in found.summary
    assert found.differences[0].first == "alpha"
    assert len(bench.items(ratings)) == 60


def test_in_pairs_it_is_the_win_rate_that_is_estimated(tmp_path):
    def choose(row):
        a, b = row["reply_1"][-1], row["reply_2"][-1]
        return "tie" if a == b else 1 + (a < b)

    bench, ratings = rated_round(tmp_path, choose, kind="pairs")
    found = bench.fewer_ratings(ratings, ReadsTheMark())
    marks = [(quality("alpha", k), quality("beta", k)) for k in range(140)]
    true = sum((a > b) + (a == b) / 2 for a, b in marks) / 140
    alpha, beta = found.systems
    assert alpha.people.low < alpha.low < true < alpha.high
    assert alpha.value + beta.value == pytest.approx(1)
    assert found.summary.startswith("People rated 30 pairs")


def test_the_dialogues_that_a_round_did_not_draw_narrow_its_means(workspace):
    bench = coherence.Workbench()
    for system in QUALITY:
        said = ((("user", "Hi"), ("bot", f"Day {k}, mark {quality(system, k)}")) for k in range(70))
        turns = ([Turn(speaker=who, text=text) for who, text in each] for each in said)
        bench.add_dialogues(system, (Dialogue(id=str(k), turns=t) for k, t in enumerate(turns)))
    made = bench.make_round(QUALITY, "r", contexts=20)
    scripted = [
        Rating(token=one.code, code=one.code, rater="a", score=int(one.context[1].text[-1]))
        for one in workspace.rounds.replies(made.id)
    ]
    deck.record_ratings(workspace, made, scripted)
    found = bench.fewer_ratings(bench.save_ratings("r").name, ReadsTheMark())
    assert [(mean.n, mean.unrated) for mean in found.systems] == [(20, 50)] * 2
    assert found.summary.startswith("People rated 40 dialogues")
    assert found.ratings_saved > 40


def test_a_served_judge_is_asked_about_unrated_replies_only_on_request(cli, tmp_path, monkeypatch):
    _, ratings = rated_round(tmp_path, lambda row: row["reply"][-1])
    with ModelServer(lambda prompt: "".join(re.findall(r"mark (\d)", prompt)) or "Yes.") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        command = ("correlate", ratings, "--judge", "openai:judge")
        first = cli(*command)
        assert "--all-replies" in first["fewer_ratings"][0]
        assert (judged(server), first["powered_means"]) == (60, [])
        offer = next(one for one in drawn("results", view="judge").button if "220" in one.label)
        assert (offer.label, judged(server)) == ("Score the 220 unrated replies", 60)
        table = ("--table", "powered", "--out", tmp_path / "means.csv")
        found = cli(*command, "--all-replies", *table)
        assert judged(server) == 280
    assert "Prediction-powered" in html_of(drawn("results", view="judge"))
    assert found["ratings_saved"]["openai:judge"] > 100
    assert found["by_reply"] == first["by_reply"]
    assert "with_judge_low" in (tmp_path / "means.csv").read_text()
    assert cli("correlate", ratings)["powered_differences"] == found["powered_differences"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_table_in_which_people_rated_a_part_keeps_the_rest(cli, workspace, tmp_path, suffix):
    rows = (
        [s, f"Say {k}", f"Reply {k}", quality(s, k) if k % 3 == 0 else "", quality(s, k) / 7]
        for k in range(90)
        for s in QUALITY
    )
    write_table(["system", "context", "reply", "human", "gpt4_score"], rows, tmp_path / "t.csv")
    assert cli("import", tmp_path / "t.csv", "--name", "part")["items"] == 180
    found = cli("correlate", "part")
    assert [(mean["n"], mean["unrated"]) for mean in found["powered_means"]] == [(30, 60)] * 2
    assert found["by_reply"]["gpt4_score"]["n"] == 60
    cli("export", "part", "--out", tmp_path / f"again.{suffix}")
    cli("import", tmp_path / f"again.{suffix}", "--name", "again")
    assert workspace.datasets.get("again").hash == workspace.datasets.get("part").hash
