"""The interviewer `clarify`, whose hints make a question clearer.

A hint takes its words from the question, the title and the last answer that the dialogue built on.
The reference decides what kind of answer is asked for, and what is said of the last. A long one is
also described, in words that the passage lacks.
"""

import re
from collections import Counter

from coherence.features.interview import scoring
from coherence.features.interview.records import HintRequest
from coherence.features.interview.related_words import related_words
from coherence.records.items import Answer, Conversation
from coherence.records.words import WORD, words

_PERSONS = {
    **dict.fromkeys(("he", "him", "his"), "he"),
    **dict.fromkeys(("she", "her"), "she"),
    **dict.fromkeys(("they", "them", "their"), "they"),
}
_PRONOUN = re.compile(rf"\b({'|'.join(_PERSONS)})\b", re.IGNORECASE)
_GROUPS = dict.fromkeys(("band", "group", "team"), "they")
_POINTERS = {*_PERSONS, "it", "its", "that", "this", "these", "those"}
_FILLER = """
    after afterwards anyone anything article aspects else ever happen happened interesting later
    many much next other someone something then
"""
_NO_TOPIC = scoring.FUNCTION_WORDS | set(_FILLER.split())
_DATE = re.compile(r"\b(1\d|20)\d\d\b|\b(January|February|August|(Septem|Octo|Novem|Decem)ber)\b")
_FEWEST_RELATED = 2
_LONGEST_PHRASE = 5
"""In words. A longer answer is asked for as a statement."""
_ASKING = {
    "statement": ("Give a whole statement.",),
    "date": ("Give a date.", "What is the date for {}?"),
    "number": ("Give a number.", "What is the number for {}?"),
    "name": ("Give a name.", "What is the name for {}?"),
    "phrase": ("Give a few words.", "What is said of {}?"),
    "whether": ("Say only whether it is so.",),
}
"""For each kind of answer: what to add to the question, and then new questions on its topic."""


def clarify(request: HintRequest, seed: int) -> str:
    """Draft a hint. Each draft for a question takes the next of its forms."""
    forms = _forms(request)
    return forms[request.drafts % len(forms)]


def _forms(request: HintRequest) -> list[str]:
    conversation, original = request.conversation, request.exchange.question
    reference = scoring.target_answer(conversation, request.exchange)
    question, earlier = _with_subject(original, conversation), _earlier_answer(request)
    asked = set(words(question))
    resolved = f'{question} We spoke of "{earlier}".' if earlier and asked & _POINTERS else question
    fault = _fault(conversation, request.attempts[-1].reply, reference)
    if scoring.abstains(conversation, reference.text):
        return [
            f"{fault} {resolved}",
            "Is the passage silent about that?",
            "Does the passage answer that question at all?",
            f"{fault} {original}",
        ]
    kind = _kind(reference.text)
    wanted, *reworded = _ASKING[kind]
    forms = [f"{fault} {resolved} {wanted}"]
    related = related_words(reference.text, conversation.passage) if kind == "statement" else ()
    if len(related) >= _FEWEST_RELATED:
        forms.append(f"What is said about {', '.join(related)}?")
        forms.append(f"{' '.join(related).capitalize()}: what else can you tell me about this?")
    if topic := [word for word in WORD.findall(question) if word.lower() not in _NO_TOPIC]:
        forms += [each.format(" ".join(topic)) for each in reworded]
    return [*forms, f"{question} {wanted}", f"{fault} {original}"]


def _with_subject(question: str, conversation: Conversation) -> str:
    """Put the title in place of the first pronoun, if that is the one used most of its subject."""
    name, found = conversation.title.partition(" (")[0], _PRONOUN.search(question)
    # CoQA in QuAC's layout has a one-letter placeholder for a title.
    if len(name) < 2 or found is None:
        return question
    about = words(conversation.background or conversation.passage)
    used = Counter(map((_PERSONS | _GROUPS).get, about))
    del used[None]
    pronoun, rest = found[1].lower(), question[found.end() :]
    if used[_PERSONS[pronoun]] < max(used.values(), default=0):
        return question
    is_object = set(words(rest)[:1]) <= scoring.FUNCTION_WORDS
    owns = pronoun in ("his", "their") or (pronoun == "her" and not is_object)
    return question[: found.start()] + name + "'s" * owns + rest


def _earlier_answer(request: HintRequest) -> str | None:
    """The last answer that the dialogue built on, which the system has given or been told."""
    conversation = request.conversation
    earlier = reversed(conversation.exchanges[: request.place.question])
    texts = (e.answer.text for e in earlier if not scoring.abstains(conversation, e.answer.text))
    return next((text.strip(" ,.;") for text in texts if _kind(text) != "whether"), None)


def _kind(reference: str) -> str:
    said = WORD.findall(reference)
    if scoring.tokens(reference) in (("yes",), ("no",)):
        return "whether"
    if len(said) > _LONGEST_PHRASE:
        return "statement"
    if _DATE.search(reference):
        return "date"
    if any(word.isdecimal() for word in said):
        return "number"
    telling = [word for word in said if word.lower() not in scoring.FUNCTION_WORDS]
    return "name" if telling and all(word[0].isupper() for word in telling) else "phrase"


def _fault(conversation: Conversation, answer: Answer, reference: Answer) -> str:
    if scoring.abstains(conversation, answer.text):
        return "There is an answer."
    if scoring.abstains(conversation, reference.text):
        return "That is not it."
    given, wanted = scoring.content_words(answer.text), scoring.content_words(reference.text)
    if given and given < wanted:
        return "That is only part of it."
    return "That says too much." if wanted and wanted < given else "Look elsewhere."
