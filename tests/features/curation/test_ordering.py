import random
from collections import Counter

import pytest

from coherence.features.curation.guidance.model import is_english
from coherence.features.curation.guidance.ordering import PRIOR, Offer, learn, order
from coherence.records.curation import Suggestion
from tests.sample import dialogue

CONTEXT = dialogue("d", "Is the shop open?", "Until six.", "Shall we go now?").turns
GOLD = "Let me find my coat first."


def offer(text, fit=0.2, like_gold=0.4, like_context=0.4):
    return Offer(text, Suggestion(wrong=0, fit=fit, like_gold=like_gold, like_context=like_context))


def texts(pool, **options):
    return [each.text for each in order(CONTEXT, GOLD, pool, **options)]


def test_first_comes_what_looks_right_and_probably_is_not():
    fitting = offer("Fine, I am ready to leave.", fit=0.99, like_gold=0.8, like_context=0.6)
    unrelated = offer("Penguins cannot fly at all, sadly.", fit=0.01, like_gold=0, like_context=0)
    near_miss = offer("He sold his store last spring.", fit=0.1, like_context=0.6)
    found = order(CONTEXT, GOLD, [fitting, unrelated, near_miss])
    assert found[0].text == near_miss.text
    assert {each.text: each.suggestion.verdict for each in found} == {
        near_miss.text: "wrong",
        unrelated.text: "wrong",
        fitting.text: "acceptable",
    }


def test_a_paraphrase_of_a_chosen_or_kept_candidate_gives_way_to_another():
    first = offer("He sold his store last spring.", like_context=0.6)
    alike = offer("Last spring he sold that store.", like_context=0.58)
    other = offer("Nobody told me about any sale.", like_context=0.5)
    assert texts([alike, other, first]) == [first.text, other.text, alike.text]
    assert texts([alike, other], kept=[first.text]) == [other.text, alike.text]


def test_gold_is_the_longest_or_the_shortest_as_often_as_chance_has_it():
    draw, places = random.Random(0), Counter()
    for number in range(200):
        # As in a repository, most utterances are longer than this GOLD.
        sizes = [3, 4, 5, 5, *(draw.randint(7, 14) for _ in range(12))]
        pool = [
            offer(" ".join([f"w{k}"] * size), like_context=draw.uniform(0.4, 0.45))
            for k, size in enumerate(sizes)
        ]
        first = order(CONTEXT, f"Let me find coat number {number}.", pool)[:3]
        places[sum(len(each.text.split()) > 6 for each in first)] += 1
    assert all(35 <= places[longer] <= 65 for longer in range(4)), places


def test_verdicts_teach_the_order_and_a_few_teach_it_little():
    asking, telling = offer("Is that store far away?", fit=0.1), offer("That was a long trip.", 0.3)
    verdicts = [(asking, False), (telling, True)]
    assert texts([asking, telling], weights=learn([]))[0] == asking.text
    assert learn(verdicts) == pytest.approx(PRIOR, abs=0.7)
    taught = order(CONTEXT, GOLD, [asking, telling], learn(verdicts * 30))
    assert [(each.text, each.suggestion.verdict) for each in taught] == [
        (telling.text, "wrong"),
        (asking.text, "acceptable"),
    ]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Could you tell me where the station is? It is behind the town hall.", True),
        ("Kunt u mij vertellen waar het station is? Het ligt achter het stadhuis.", False),
        ("Di mana stasiun kereta? Ada di belakang balai kota.", False),
        ("Mi sa dire dove si trova la stazione? Si trova dietro il municipio.", False),
        ("车站在哪里？在市政厅后面。", False),
    ],
)
def test_english_is_told_also_from_languages_without_accents(text, english):
    assert is_english([text]) == english
