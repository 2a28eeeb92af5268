"""The four included models after Chan et al., as a person runs them."""

import pytest

from coherence import Workbench
from coherence.evaluation.listing import list_runs
from coherence.records.items import Dialogue
from coherence.records.orders import is_permutation
from tests.training import tiny

pytestmark = pytest.mark.slow

SYSTEMS = ("bert-tokens", "bart-head", "bart-generation", "decoder-lora")
SHOP = tiny.turns(
    "Good morning. How can I help you?",
    "I am looking for a warm coat.",
    "This one is made of wool, and it costs eighty dollars.",
    "Good, I will take it. Thank you. Goodbye.",
)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_restores_a_plain_dialogue_and_gives_a_permutation_of_a_long_one(system, workspace):
    rambling = tiny.turns(*(f"Number {k} is " + "very " * 60 + "long." for k in range(20)))
    shop = Dialogue(id="shop", turns=SHOP, correct_order=(4, 3, 2, 1))
    tiny.add(workspace, "few", [shop, Dialogue(id="long", turns=rambling)])
    bench = Workbench(workspace.folder)
    run = bench.run("reconstruct", "few", system)
    orders = {each.key: each.output["order"] for each in workspace.results.all(run.id)}
    assert run.spec.settings["decoding"] == "constrained"
    assert orders["shop"] == [4, 3, 2, 1]
    assert is_permutation(orders["long"], 20)


def test_free_decoding_stays_a_choice(workspace, cli):
    tiny.add(workspace, "few", tiny.dialogues())
    for chosen in ((), ("--set", "decoding=free")):
        cli("run", "reconstruct", "few", "--system", "bert-tokens", *chosen)
    decodings = {run.label: run.spec.settings["decoding"] for run in list_runs(workspace)}
    assert decodings == {"bert-tokens": "constrained", "bert-tokens (decoding=free)": "free"}
