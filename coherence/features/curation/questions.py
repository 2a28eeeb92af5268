"""Cuts questions, each a context and its true reply, out of dialogues."""

from collections.abc import Iterable, Iterator
from itertools import islice

from coherence.features.curation.text import normalise
from coherence.records.curation import Mining, QuestionBase
from coherence.records.items import Dialogue, Turn
from coherence.records.orders import seeded
from coherence.records.words import word_count

_NEAR = 100


def fits_length_limits(text: str, mining: Mining) -> bool:
    """Say whether a reply has an allowed number of words."""
    return mining.min_words <= word_count(text) <= mining.max_words


def _gold_places(dialogue: Dialogue, mining: Mining) -> list[int]:
    speaker = (mining.speaker or "").casefold()
    places = [
        place
        for place, turn in enumerate(dialogue.turns)
        if place >= mining.context_turns
        and speaker in ("", turn.speaker.casefold())
        and fits_length_limits(turn.text, mining)
    ]
    if not places or mining.gold == "every":
        return places
    if mining.gold == "random":
        return [seeded("gold", mining.seed, dialogue.id).choice(places)]
    return [places[0 if mining.gold == "first" else -1]]


def _cuts(dialogues: Iterable[Dialogue], mining: Mining) -> Iterator[tuple[Dialogue, int]]:
    """Where each question is cut; one that repeats an earlier question is passed over."""
    seen = set()
    for dialogue in dialogues:
        for place in _gold_places(dialogue, mining):
            texts = tuple(t.text for t in dialogue.turns[place - mining.context_turns : place + 1])
            if texts not in seen:
                seen.add(texts)
                yield dialogue, place


def every_question(dialogues: Iterable[Dialogue], mining: Mining) -> Iterator[QuestionBase]:
    """Yield the distinct questions: the first `limit` or a sample of that many, then the rest."""
    cuts: Iterable[tuple[Dialogue, int]] = _cuts(dialogues, mining)
    if mining.sample and mining.limit:
        listed, rng = list(cuts), seeded("sample", mining.seed)
        chosen = rng.sample(range(len(listed)), min(mining.limit, len(listed)))
        rest = sorted(set(range(len(listed))).difference(chosen))
        rng.shuffle(rest)
        cuts = (listed[index] for index in (*sorted(chosen), *rest))
    return (_stem(dialogue, place, mining) for dialogue, place in cuts)


def cut_questions(dialogues: Iterable[Dialogue], mining: Mining) -> list[QuestionBase]:
    """Cut the distinct questions that `mining` asks for, in the order of the dialogues."""
    return list(islice(every_question(dialogues, mining), mining.limit))


def _stem(dialogue: Dialogue, place: int, mining: Mining) -> QuestionBase:
    *context, gold = (
        Turn(speaker=turn.speaker, text=normalise(turn.text, mining))
        for turn in dialogue.turns[place - mining.context_turns : place + 1]
    )
    near = dialogue.turns[max(0, place - _NEAR) : place + _NEAR + 1]
    return QuestionBase(
        id=f"{dialogue.id}:{place + 1}" if mining.gold == "every" else dialogue.id,
        group=dialogue.group or dialogue.id,
        context=tuple(context),
        speaker=gold.speaker,
        gold=gold.text,
        dialogue=tuple(turn.text for turn in near),
    )
