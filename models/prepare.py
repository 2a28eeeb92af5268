"""Write a shipped model's training and validation data: `prepare.py MODEL DATA OUT`.

DATA holds the public files that the model's card names, in any subfolders. OUT gets a JSON Lines
file for each part.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from overlap import apart_from, distinct

from coherence.features.curation.text import content_words
from coherence.formats import read, write_jsonl
from coherence.records.items import (
    Answer,
    Candidate,
    Conversation,
    Dialogue,
    Exchange,
    Item,
    Question,
    RatedReply,
    Turn,
)
from coherence.records.orders import seeded
from coherence.records.words import letters, words

Parts = Mapping[str, Sequence[Item]]

_PLUS_PLUS_TEST, _PLUS_PLUS_VALIDATION = 200, 100
_MUTUAL_QUESTIONS, _DIALOGSUM_DIALOGUES = 1500, 1500
_PLAIN_CONTEXTS, _BORROWING_CONTEXTS = 3000, 1800
_LATER_DIALOGUES, _LATER_CONTEXTS = 1800, 1600
_LOOKED_AT = 220
_READER_QUESTIONS = {"test": 500, "validation": 300, "train": sys.maxsize}
_COQA_DOMAINS = ("children_stories", "literature", "mid-high_school", "news", "wikipedia")
_COQA_STORIES = 3
_CANARD_ABSTENTION = "I don't know."
_REWRITES = {"test": 350, "validation": 100, "train": sys.maxsize}
_RATED = (
    *(f"{name}-grade_eval.json" for name in ("convai2", "dailydialog", "empathetic")),
    *("dailydialog-gupta_eval.json", "dailydialog-zhao_eval.json", "fed-dial_eval.json"),
    *("pc_usr_data.json", "tc_usr_data.json"),
)


def find(data: Path, name: str) -> Path:
    path = next(data.rglob(name), None)
    if path is None:
        sys.exit(f"{name} is not under {data}. The model card says where it comes from.")
    return path


def items(data: Path, name: str, part: str | None = None) -> list[Any]:
    path = find(data, name)
    fresh: dict[str, Any] = {"group": None, "meta": {}}
    found = read(path, part=part).items
    return [item.model_copy(update={"id": f"{path.stem}/{item.id}", **fresh}) for item in found]


def as_dialogue(item: Dialogue | Question | RatedReply) -> Dialogue:
    """The turns by which an item overlaps another."""
    if isinstance(item, Dialogue):
        return Dialogue(id=item.id, turns=item.turns, correct_order=item.correct_order)
    said: Sequence[str] = ()
    if isinstance(item, RatedReply):
        said = item.references[:1] or ([] if item.context else [item.reply])
    return Dialogue(id=item.id, turns=(*item.context, *(Turn(speaker="", text=t) for t in said)))


def without(candidates: Sequence[Any], held_out: Sequence[Any]) -> list[Any]:
    """Keep the items of any kind that overlap none of `held_out`."""
    ours, theirs = ([as_dialogue(item) for item in each] for each in (candidates, held_out))
    kept = {dialogue.id for dialogue in apart_from(ours, theirs)}
    return [item for item in candidates if item.id in kept]


def sample(population: Sequence[Any], most: int) -> list[Any]:
    return seeded("prepare").sample(population, len(population))[:most]


def orderer(data: Path) -> Parts:
    def dialogues(name: str, part: str | None = None) -> list[Dialogue]:
        return [as_dialogue(item) for item in items(data, name, part)]

    tests = [
        *dialogues("dialogsum.test.processed-output-permuted.json"),
        *dialogues("sled-dataset-permuted.json"),
    ]
    validation = dialogues("dialogsum.validation.processed-output-permuted.json")
    corpus = [*dialogues("DialogSum_Data.zip", "train"), *dialogues("dialogues_text.zip")]
    return {
        "train": distinct(apart_from(corpus, [*tests, *validation])),
        "validation": apart_from(validation, tests),
    }


def reply_fit(data: Path) -> Parts:
    plus_plus = sample(items(data, "dailydialog++/dev.json"), 10_000)
    test, rest = plus_plus[:_PLUS_PLUS_TEST], plus_plus[_PLUS_PLUS_TEST:]
    validation = without(rest[:_PLUS_PLUS_VALIDATION], test)
    held_out = [
        *test,
        *validation,
        *items(data, "dailydialog/test.zip"),
        *items(data, "mutual_dev.zip"),
        *(reply for name in _RATED for reply in items(data, name)),
    ]
    daily = distinct(without(items(data, "dailydialog/train.zip"), held_out))
    summarised = without(items(data, "DialogSum_Data.zip", "train"), held_out)
    others = [each for each in distinct([*daily, *summarised]) if each.id.startswith("DialogSum")]
    mutual = sample(without(items(data, "mutual_train.zip"), held_out), _MUTUAL_QUESTIONS)
    acceptable = items(data, "data_with_contexts_and_positive_responses_only.json")
    train = [
        *map(_last_turn_as_gold, [*daily, *sample(others, _DIALOGSUM_DIALOGUES)]),
        *map(_without_speaker_tags, mutual),
        *map(_without_random_replies, without(rest[_PLUS_PLUS_VALIDATION:], held_out)),
        *without(acceptable, held_out),
    ]
    second = [*map(_last_turn_as_gold, daily), *second_stage(train)]
    unseen = sample(others, len(others))[_DIALOGSUM_DIALOGUES:][:_LATER_DIALOGUES]
    third = [*map(_last_turn_as_gold, unseen), *third_stage(train)]
    stages = {"train": train, "second": second, "third": third}
    return stages | {"validation": validation, "test": test}


def second_stage(train: Sequence[Question]) -> list[Question]:
    """DailyDialog++ again, partly with false replies that only borrow a word from the context."""
    rng, by_word = seeded("borrowing"), defaultdict(list)
    for question in train:
        texts = (*(turn.text for turn in question.context), question.gold, *question.references)
        for text in texts:
            if "?" not in text and 7 <= len(words(text)) <= 20:
                for word in sorted(set(content_words(text))):
                    by_word[word].append((question, text))

    def borrowing(question: Question) -> tuple[Candidate, ...]:
        said = {word for turn in question.context[-2:] for word in content_words(turn.text)}
        telling = [word for word in sorted(said) if 8 <= len(by_word[word]) <= 600]
        drawn = (rng.choice(by_word[rng.choice(telling)]) for _ in range(8 * bool(telling)))
        turns = {letters(turn.text) for turn in question.context}
        texts = dict.fromkeys(
            text
            for source, text in drawn
            if turns.isdisjoint(letters(turn.text) for turn in source.context)
        )
        return tuple(Candidate(id=str(k), text=text) for k, text in enumerate(list(texts)[:3]))

    def with_one_reply(question: Question, false: tuple[Candidate, ...]) -> Question:
        gold = rng.choice((question.gold, *question.references))
        return question.model_copy(update={"gold": gold, "references": (), "candidates": false})

    plus_plus = sample([each for each in train if each.references], len(train))
    bare = [each for each in plus_plus if not each.candidates]
    borrowed = ((each, borrowing(each)) for each in bare[_PLAIN_CONTEXTS:])
    return [
        *bare[:_PLAIN_CONTEXTS],
        *(with_one_reply(each, each.candidates) for each in plus_plus if each.candidates),
        *islice((with_one_reply(*pair) for pair in borrowed if pair[1]), _BORROWING_CONTEXTS),
    ]


def third_stage(train: Sequence[Question]) -> list[Question]:
    """DailyDialog++ once more: the adversarial replies, and contexts that the second left out."""
    plus_plus = sample([each for each in train if each.references], len(train))
    judged = (
        q.model_copy(update={"references": q.references[:1]}) for q in plus_plus if q.candidates
    )
    return [*judged, *[each for each in plus_plus if not each.candidates][-_LATER_CONTEXTS:]]


def _last_turn_as_gold(dialogue: Dialogue) -> Question:
    *context, last = dialogue.turns
    return Question(id=dialogue.id, context=tuple(context), gold=last.text, candidates=())


def _without_speaker_tags(question: Question) -> Question:
    """MuTual's options begin with "m : " or "f : ", which would tell them from all other text."""
    tag = re.compile(r"^[mf] : ")
    false = tuple(c.model_copy(update={"text": tag.sub("", c.text)}) for c in question.candidates)
    return question.model_copy(update={"gold": tag.sub("", question.gold), "candidates": false})


def _without_random_replies(question: Question) -> Question:
    """The recipe draws its own, and these are true replies to other contexts, held out or not."""
    false = tuple(each for each in question.candidates if each.origin != "random")
    return question.model_copy(update={"candidates": false})


def readers(data: Path) -> Parts:
    """No two parts share a Wikipedia article. `coqa` is a second test, of another kind."""
    dialogues = read(find(data, "quac_train_0.05.json")).items
    by_article: dict[str, list[Any]] = defaultdict(list)
    for dialogue in dialogues:
        assert isinstance(dialogue, Conversation)
        by_article[dialogue.title].append(dialogue)
    # The default interviewer's hints were written while looking at the file's first dialogues.
    looked_at = {each.id for each in dialogues[:_LOOKED_AT]}
    articles = sample(list(by_article.values()), len(by_article))
    articles.sort(key=lambda article: any(each.id in looked_at for each in article))
    parts = dealt(articles, _READER_QUESTIONS, lambda dialogue: len(dialogue.exchanges))
    domains = (items(data, f"coqa_dev_{domain}.json") for domain in _COQA_DOMAINS)
    return {**parts, "coqa": [each for own in domains for each in sample(own, _COQA_STORIES)]}


def measured_articles(data: Path) -> set[str]:
    """The titles of the articles that the readers are validated or tested on."""
    parts = readers(data)
    dialogues = (each for name in ("test", "validation") for each in parts[name])
    return {each.title for each in dialogues if isinstance(each, Conversation)}


def rewriter(data: Path) -> Parts:
    """No two parts share an article, and none has one that the readers are measured on."""
    taken = measured_articles(data)
    by_article: dict[str, list[Any]] = defaultdict(list)
    for item in read(find(data, "canard/dev.json")).items:
        by_article[item.meta["History"][0]].append(item)
    articles = [own for title, own in by_article.items() if title not in taken]
    return dealt(sample(articles, len(articles)), _REWRITES, lambda _: 1)


def canard_answers(data: Path) -> Parts:
    """CANARD's dialogues for a reader. They lack passages, so the shuffled answers stand for one.

    None is about an article that the readers are measured on.
    """
    taken = measured_articles(data)
    # A dialogue's last question has the longest history.
    histories = {
        item.id.partition("_q#")[0]: item.meta["History"]
        for item in read(find(data, "canard/dev.json")).items
    }
    dialogues = []
    for name, (title, _, *said) in histories.items():
        spans = sorted(set(said[1::2]) - {_CANARD_ABSTENTION})
        if title in taken or len(spans) < 2:
            continue
        passage, exchanges = " ".join(sample(spans, len(spans))), []
        for k, (question, text) in enumerate(zip(said[::2], said[1::2], strict=True)):
            answer, start = Answer(text="CANNOTANSWER"), passage.find(text)
            if text in spans:
                answer = Answer(text=text, start=start, end=start + len(text))
            exchanges.append(
                Exchange(
                    id=f"{name}_q#{k}", question=question, answer=answer, references=(answer.text,)
                )
            )
        dialogues.append(
            Conversation(id=name, style="quac", passage=passage, exchanges=tuple(exchanges))
        )
    return {"train": dialogues}


def dealt(groups: list[list[Any]], sizes: Mapping[str, int], size: Callable[[Any], int]) -> Parts:
    """Give whole groups to each part in turn, until it has its size."""
    parts: dict[str, list[Any]] = {name: [] for name in sizes}
    for name, part in parts.items():
        while groups and sum(map(size, part)) < sizes[name]:
            part += groups.pop(0)
    return parts


MODELS: dict[str, Callable[[Path], Parts]] = {
    "orderer": orderer,
    "reply-fit": reply_fit,
    "readers": readers,
    "canard-answers": canard_answers,
    "rewriter": rewriter,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, kept in MODELS[arguments.model](arguments.data).items():
        rows = (item.model_dump(exclude_none=True) for item in kept)
        write_jsonl(rows, arguments.out / f"{name}.jsonl")
        print(f"{name}: {len(kept):,} items")


if __name__ == "__main__":
    main()
