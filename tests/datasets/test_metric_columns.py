"""Adding a metric's scores to people's ratings."""

import json

import pytest

pytestmark = pytest.mark.slow

RATINGS = "system,item,reply,score\na,1,Yes.,5\nb,1,No.,1\na,2,Here.,4\nb,2,No.,2\n"


@pytest.fixture
def add(cli, tmp_path):
    (tmp_path / "r.csv").write_text(RATINGS)
    cli("import", tmp_path / "r.csv", "--name", "r")

    def call(table, *options, fails=0):
        (tmp_path / "m.csv").write_text(table)
        return cli("add-metric", "r", tmp_path / "m.csv", "--name", "more", *options, fails=fails)

    return call


@pytest.mark.parametrize(
    ("table", "scores"),
    [
        ("id,mine\n3,4\n2,3\n1,2\n0,1\n", [1, 2, 3, 4]),
        ("Model;Item;mine\nb;2;0,4\na;1;0,1\nc;1;9\n", [0.1, None, None, 0.4]),
        ("system,response,mine\nb,No.,2\na,Yes.,n/a\n", [None, 2, None, 2]),
        ("system,mine\na,1\nb,2\n", [1, 2, 1, 2]),
    ],
)
def test_scores_join_the_replies_that_their_rows_name(add, workspace, table, scores):
    added = add(table)
    old, new = (workspace.datasets.items(workspace.datasets.get(name)) for name in ("r", "more"))
    assert [reply.metrics.get("mine") for reply in new] == scores
    assert [reply.metrics for reply in old] == [{}] * 4
    assert added["scored"] == {"mine": 4 - scores.count(None)}
    assert sum(added["left_out"].values()) == table.count("c;") + table.count("n/a")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("mine,other\n1,2\n", "does not say which reply"),
        ("system,mine\na,1\na,2\n", "line 3: an earlier row"),
        ("system,mine\nz,1\n", "No score in m.csv matches"),
    ],
)
def test_scores_that_cannot_be_placed_make_no_dataset(add, workspace, table, message):
    assert message in " ".join(add(table, fails=2).split())
    assert workspace.datasets.find("more") is None


def test_a_column_added_to_the_exported_sheet_is_the_only_new_metric(add, cli, tmp_path):
    cli("export", "r", "--out", tmp_path / "sheet.csv")
    header, *rows = (tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines()
    table = "\n".join([f"{header},mine", *(f"{row},{k}" for k, row in enumerate(rows))])
    assert add(table)["scored"] == {"mine": 4}


def test_a_score_added_to_zhaos_file_is_checked_against_people(cli, shared, tmp_path):
    records = json.loads((shared / "data/ratings/dailydialog-zhao_eval.json").read_text())[:200]
    for record in records:
        ratings = record["annotations"]["appropriateness"]
        record["mine"] = sum(ratings) / len(ratings)
    (tmp_path / "zhao.json").write_text(json.dumps(records))
    cli("import", tmp_path / "zhao.json", "--name", "zhao")
    found = cli("correlate", "zhao", "--aspect", "appropriateness")["metrics"]["mine"]
    assert found["spearman"] == pytest.approx(1)


def test_every_numbered_reference_column_counts(cli, shared):
    cli("import", shared / "samples/misread/numbered_reference_columns.csv", "--name", "n")
    found = {row["system"]: row["bleu1"] for row in cli("correlate", "n")["scores"]}
    assert found == pytest.approx({"alpha": 0.5488, "beta": 0.1116, "gamma": 0.5971}, abs=1e-4)
