import hashlib
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.datasets.catalogue import catalogue
from coherence.datasets.pulling import pull_now
from coherence.datasets.subsets import assign
from coherence.records.datasets import Source
from tests.sample import DEMO_DIALOGUES, add_demo_dialogues, contents, dialogue, read_lines


@pytest.fixture
def listed(monkeypatch):
    """Lists the demo's dialogues in the catalogue, as 'local', served from this computer."""
    handler = partial(SimpleHTTPRequestHandler, directory=DEMO_DIALOGUES.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def add(file="dialogues.jsonl", port=server.server_port, **changes):
            fields = {
                "name": "local",
                "url": f"http://127.0.0.1:{port}/{file}",
                "file": file,
                "sha256": hashlib.sha256(DEMO_DIALOGUES.read_bytes()).hexdigest(),
            }
            entry = catalogue()["dialogsum-dev"].model_copy(update=fields | changes)
            monkeypatch.setitem(catalogue(), "local", entry)

        yield add
        server.shutdown()


def test_a_pull_reports_progress_and_keeps_the_licence(workspace, listed):
    listed()
    seen = []
    imported = pull_now(workspace, "local", lambda *stage: seen.append(stage))
    size = DEMO_DIALOGUES.stat().st_size
    assert ("Downloading", size, size) in seen
    assert imported.items == len(read_lines(DEMO_DIALOGUES))
    assert workspace.datasets.get("local").source.licence == catalogue()["local"].licence


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: {"sha256": "0" * 64}, "checksum"),
        (lambda: {"file": "gone.jsonl"}, "404"),
        (lambda: {"port": closed_port()}, "network cannot be reached"),
    ],
)
def test_a_failed_pull_says_what_to_do_and_changes_nothing(cli, workspace, listed, fault, cause):
    listed(**fault())
    message = cli("pull", "local", fails=2)
    assert cause in message
    assert "COHERENCE_DATA_MIRROR" in message
    assert contents(workspace) == ([], [], [])


def test_a_mirror_is_searched_before_the_network(cli, listed, monkeypatch):
    listed(port=closed_port())
    monkeypatch.setenv("COHERENCE_DATA_MIRROR", str(DEMO_DIALOGUES.parents[1]))
    assert cli("pull", "local")["kind"] == "dialogues"
    assert "already" in cli("pull", "local", fails=2)


def test_an_imported_public_file_is_credited(cli, workspace, shared):
    cli("import", shared / "data/dailydialog/test.zip", "--name", "daily")
    assert "DailyDialog" in workspace.datasets.get("daily").source.citation


@pytest.mark.parametrize(
    "data", [b"", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00", b'{"a": 1}\n', None]
)
def test_a_wrong_file_is_named_and_changes_nothing(cli, workspace, tmp_path, data):
    if data is not None:
        (tmp_path / "wrong.jsonl").write_bytes(data)
    assert "wrong.jsonl" in cli("import", tmp_path / "wrong.jsonl", "--name", "wrong", fails=2)
    assert contents(workspace) == ([], [], [])


def test_an_exported_dataset_imports_with_the_same_hash(cli, workspace, tmp_path):
    talks = add_demo_dialogues(workspace)
    assert cli("export", "talks", "--out", tmp_path / "out.jsonl")["items"] == talks.size
    cli("import", tmp_path / "out.jsonl", "--name", "again")
    assert workspace.datasets.get("again").hash == talks.hash


def test_an_import_says_how_it_read_and_credit_travels_with_an_export(cli, workspace, tmp_path):
    table = "Folge,Szene,speaker,text,dataset_licence\n1,2,system,Hm,CC0\n1,2,user,café,CC0\n"
    (path := tmp_path / "in.csv").write_bytes(table.encode("cp850"))
    ids = ("--column", "dialogue_id=Folge", "--column", "dialogue_id=Szene")
    read_as = cli("import", path, "--name", "old", "--encoding", "cp850", *ids)["read_as"]
    assert (read_as["encoding"], read_as["left_out"]) == ("cp850", {"system messages": 1})
    cli("export", "old", "--out", tmp_path / "out.jsonl")
    cli("import", tmp_path / "out.jsonl", "--name", "again")
    old, again = map(workspace.datasets.get, ("old", "again"))
    assert (again.source.licence, again.hash) == ("CC0", old.hash)
    (item,) = workspace.datasets.items(again)
    assert (item.id, item.turns[0].text, item.meta) == ("1/2", "café", {})


def test_a_filter_keeps_what_meets_every_condition(cli, workspace):
    kept = dialogue("kept", "Tea or coffee?", "Tea.", "Milk?")
    seen = dialogue("seen", "More tea for you?", "Half a cup.", "Say when.")
    items = [
        kept,
        kept.model_copy(update={"id": "repeat"}),
        seen,
        dialogue("brief", "Tea?", "No."),
        dialogue("other", "Bus?", "Late.", "Again?"),
    ]
    workspace.datasets.add("all", "dialogues", items, Source(licence="CC0"))
    workspace.datasets.add("test", "dialogues", [seen], Source())
    conditions = ("min_turns=3", "contains=TEA", "without_repeats=true", "not_in=test")
    cli("filter", "all", "--name", "some", *(f"--set={condition}" for condition in conditions))
    made = workspace.datasets.get("some")
    assert list(workspace.datasets.items(made)) == [kept]
    assert made.source.licence == "CC0"


def test_a_split_keeps_copies_and_one_conversation_together(cli, workspace):
    originals = list(workspace.datasets.items(add_demo_dialogues(workspace)))
    copies = [item.model_copy(update={"id": f"{item.id} again"}) for item in originals]
    linked = [dialogue(f"call {k}", f"Line {k}", group="call") for k in range(9)]
    workspace.datasets.add("all", "dialogues", originals + copies + linked, Source())
    parts = cli("split", "all", "--dev", 0.2, "--test", 0.2)["datasets"]
    where = {
        key: part["name"]
        for part in parts
        for key in workspace.datasets.keys(workspace.datasets.get(part["name"]))
    }
    assert len(where) == sum(part["items"] for part in parts) == 2 * len(originals) + 9
    assert all(where[item.id] == where[f"{item.id} again"] for item in originals)
    assert len({where[item.id] for item in linked}) == 1
    assert parts[0]["items"] / len(where) == pytest.approx(0.6, abs=0.06)


def parts_of(cli, workspace, name):
    made = cli("split", name)["datasets"]
    return [list(workspace.datasets.items(workspace.datasets.get(part["name"]))) for part in made]


def test_no_test_question_of_a_mutual_split_has_its_context_in_train(cli, workspace, shared):
    cli("import", shared / "data/mutual/mutual_dev.zip", "--name", "mutual")
    train, _, test = parts_of(cli, workspace, "mutual")
    spoken = {turn.text for question in train for turn in question.context}
    assert len(test) == pytest.approx(89, abs=5)
    assert not [
        q.id for q in test if 2 * sum(t.text in spoken for t in q.context) >= len(q.context)
    ]


def test_a_quac_split_keeps_each_passage_and_article_on_one_side(cli, workspace, shared):
    cli("import", shared / "data/cqa/quac_train_0.05.json", "--name", "quac")
    parts = parts_of(cli, workspace, "quac")
    for field in ("passage", "title"):
        found = [{getattr(item, field) for item in part} for part in parts]
        assert sum(map(len, found)) == len(set().union(*found))


@pytest.mark.parametrize("scripts", [1, 4, 20])
def test_chats_that_share_stock_phrases_split_as_asked(cli, workspace, scripts):
    def chat(k):
        stock = ("Welcome to the help desk of", "Can I do anything else at", "Thanks for calling")
        lines = [f"{phrase} branch {k % scripts}." for phrase in stock]
        return dialogue(str(k), lines[0], f"Parcel {k} has not arrived.", *lines[1:])

    workspace.datasets.add("chats", "dialogues", map(chat, range(200)), Source())
    assert [len(part) for part in parts_of(cli, workspace, "chats")] == [160, 20, 20]


def test_a_large_group_goes_where_it_fits_and_the_true_shares_are_shown(cli, workspace):
    calls = [dialogue(str(k), f"Line {k}", group="call" if k < 36 else None) for k in range(40)]
    workspace.datasets.add("calls", "dialogues", calls, Source())
    assert [part["share"] for part in cli("split", "calls")["datasets"]] == [0.9, 0.05, 0.05]
    assert "5.0%" in workspace.datasets.get("calls-test").source.description


@given(
    st.lists(st.sampled_from("abcdefghij"), min_size=3).filter(lambda g: len(set(g)) > 2),
    st.integers(),
)
def test_no_part_of_a_split_is_empty_whatever_the_order_of_items(groups, seed):
    shares = {"train": 0.8, "dev": 0.1, "test": 0.1}
    parts = assign(groups, shares, seed)
    assert set(parts.values()) == set(shares)
    assert parts == assign(groups[::-1], shares, seed)
